/* A task's files: stored once, so that every round and every follow-up has the same bytes. */
#pragma once

#include "agent/task.h"

/* Stores, checks and describes them. It concludes the task if they won't do. */
int inputs_prepare(Task *task, Error *err);
