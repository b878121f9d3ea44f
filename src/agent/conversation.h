/* A task's calls to the model. */
#pragma once

#include "agent/task.h"

/* Starts a conversation with the system prompt for `purpose` and the user's `opening`. */
int conversation_begin(const Task *task, const char *purpose, const char *opening,
                       Conversation *messages, Error *err);

/* The reply belongs to the task. */
int conversation_ask(Task *task, const char *purpose, const Conversation *messages,
                     const char **ret_reply, Error *err);
