/* Admits tasks, runs each within its deadline, and finds one that is to be cancelled. */
#pragma once

#include "agent/task.h"

/* All that it is given must outlast it. */
void task_manager_open(TaskManager *task_manager, Runner *runner, const RunConfig *config,
                       const LlmConfig *model);
void task_manager_close(TaskManager *task_manager);

/*
 * Takes the request over, checks it and records it; task_manager_perform() must follow. It fails as
 * runner_admit() does, and also with ERROR_FAILED if there is no model, ERROR_NOT_FOUND if there is
 * no such parent, and ERROR_CONFLICT if that is still running.
 */
int task_manager_admit(TaskManager *task_manager, TaskRequest *request, Task **ret_task,
                       Error *err);

/* The task is finished and recorded afterwards, and is the caller's to free. */
void task_manager_perform(Task *task, const Cancel *cancel, TaskListener listener);

/* In place of task_manager_perform(): records it as cancelled. */
void task_manager_abandon(Task *task);

/* Cancels a task and waits until it is recorded. Returns false if it is not under way here. */
bool task_manager_cancel(TaskManager *task_manager, const char *tenant, const Id *id);
void task_manager_cancel_all(TaskManager *task_manager);
