/* Writes the answer of a task whose last round passed. */
#pragma once

#include "agent/task.h"

/*
 * Finishes the task as delivered: with the model's sentences if all their numbers are in the
 * results, and otherwise, or if the model can't be asked, with those results themselves.
 */
void answer_deliver(Task *task);
