/*
 * The inputs that the model may read whole, as text.
 *
 * They are converted in a sandbox.
 */
#pragma once

#include "agent/task.h"

/* ERROR_INVALID if the request names one that is no input. */
int documents_check(const Task *task, Error *err);

/* Puts their text in task->documents, or finishes the task if one can't be read. */
int documents_read(Task *task, Error *err);
