/* Where the caller has said nothing of the result, the model turns the question into checks. */
#pragma once

#include "agent/task.h"

/*
 * Adds the model's artifacts and queries to the task's expectations, or says in `unverified` why
 * there are none. It finishes the task if they show that the data is lacking.
 */
int expectations_generate(Task *task, Error *err);

/* Takes them away again, after they have proved broken. */
void expectations_withdraw(Task *task, const char *why);
