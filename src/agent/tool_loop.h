/*
 * Lets a model look at the files, by tool calls, until it replies.
 *
 * What one conversation has seen of the files, the next is told. Its queries and scripts are not
 * passed on.
 */
#pragma once

#include "agent/task.h"

/*
 * Adds the calls and their results to `messages`, but not the reply, which belongs to the task and
 * may be empty. If the model asks for the user's permission, it finishes the task instead.
 */
int tool_loop_ask(Task *task, const char *purpose, Conversation *messages, const char **ret_reply,
                  Error *err);
