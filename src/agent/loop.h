/*
 * The one path of every task:
 *
 *   inputs -> expectations -> (ask -> run -> check), within a bound -> answer
 */
#pragma once

#include "agent/task.h"

/* Concludes the task, unless it fails. */
int loop_run(Task *task, Error *err);
