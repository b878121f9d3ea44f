/* Takes tasks on, sees each through within its deadline, and finds one that is to be cancelled. */
#pragma once

#include "agent/task.h"

/* All that it is given must outlast it. */
void desk_open(Desk *desk, Runner *runner, const RunConfig *config, const ModelConfig *model);
void desk_close(Desk *desk);

/*
 * Takes the request over, checks it and records it; desk_perform() must follow. It fails as
 * runner_admit() does, and also with ERROR_FAILED if there is no model, ERROR_NOT_FOUND if there is
 * no such parent, and ERROR_CONFLICT if that is still running.
 */
int desk_admit(Desk *desk, TaskRequest *request, Task **ret_task, Error *err);

/* The task is concluded and recorded afterwards, and is the caller's to free. */
void desk_perform(Task *task, const Cancel *cancel, Watcher watcher);

/* In place of desk_perform(): records it as cancelled. */
void desk_abandon(Task *task);

/* Cancels a task and waits until it is recorded. Returns false if it is not under way here. */
bool desk_cancel(Desk *desk, const char *tenant, const Id *id);
void desk_cancel_all(Desk *desk);
