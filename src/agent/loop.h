/*
 * The steps of every task:
 *
 *   inputs -> checks -> (code -> run -> check -> ruling), within a bound -> answer
 *
 * Four conversations take part: the checks, the code, the arbiter and the wording. The task's
 * record is saved at each step, and before each call to the model.
 */
#pragma once

#include "agent/task.h"

/* Finishes the task, unless it fails. */
int loop_run(Task *task, Error *err);
