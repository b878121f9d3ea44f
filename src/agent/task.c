#include "agent/task.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/install.h"

enum { QUEUE_PAUSE_MS = 250 };

const char *const task_status_names[] = { "running", "delivered", "needs_input",
                                          "stopped", "gave_up",   "cancelled" };

void task_finish(Task *task, TaskStatus status, const char *format, ...)
{
    char *answer = NULL;
    va_list args;

    va_start(args, format);
    if (vasprintf(&answer, format, args) < 0)
        abort();
    va_end(args);
    free(task->answer);
    task->answer = answer;
    task->status = status;
    task->is_worded_by_model = false;
}

static bool should_try_again(const Task *task, int status, Error *err)
{
    if (status != -ERROR_BUSY)
        return false;
    if (cancel_wait(&task->cancel, -1, QUEUE_PAUSE_MS) != -ERROR_CANCELLED)
        return true;
    error_format(err, ERROR_CANCELLED, 0, "cancelled");
    return false;
}

int task_run(Task *task, const RunRequest *request, RunResult *result, Error *err)
{
    Run *run = NULL;
    int status;

    do
        status = runner_admit(task->task_manager->runner, request, &run, err);
    while (should_try_again(task, status, err));
    if (status < 0)
        return error_return(err);

    /* Cancelling a round cancels its task. The set forgets a descriptor once it is closed. */
    epoll_ctl(task->cancel.request_fd, EPOLL_CTL_ADD, run_cancel_fd(run),
              &(struct epoll_event){ .events = EPOLLIN });
    run_perform(run, &(ExecIO){ .cancel = task->cancel, .stdin_fd = -1 }, result);
    return result->outcome == OUTCOME_CANCELLED ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

int task_query_tables(Task *task, const TableQuery *table_query, TableReport *table_report,
                      Error *err)
{
    int status;

    do
        status = runner_query_tables(task->task_manager->runner, table_query, &task->cancel,
                                     table_report, err);
    while (should_try_again(task, status, err));
    return status < 0 ? error_return(err) : 0;
}

RunRequest task_side_request(const Task *task)
{
    const RunRequest *run = &task->request.run;
    RunRequest request = {
        .key_id = run->key_id,
        .language = run->language,
        .layout = run->layout,
        .limits = run->limits,
        .environment = alloc_optional(run->environment),
        .user = alloc_optional(run->user),
        .task_id = alloc_string(run->task_id),
    };

    request_set_tenant(&request, run->tenant);
    strlist_extend(&request.env, &run->env);
    return request;
}

int task_run_script(Task *task, Bytes code, const StrList *args, RunResult *result, Error *err)
{
    AUTO(request_free) RunRequest request = task_side_request(task);

    request.tracks_inputs = true;
    buffer_append(&request.code, code);
    if (args)
        strlist_extend(&request.args, args);
    for (size_t i = 0; i < task->request.run.input_count; i++)
        *ARRAY_PUSH(request.inputs, request.input_count) = input_copy(&task->request.run.inputs[i]);
    return task_run(task, &request, result, err);
}

int task_read_runtime(const Task *task, const char *name, Buffer *out, Error *err)
{
    return install_read_runtime(task->task_manager->config->install_folder, name, out, err);
}

const FileSummary *task_find_summary(const Task *task, const char *input)
{
    for (size_t i = 0; i < task->tables.count; i++)
        if (strcmp(task->tables.items[i].name, input) == 0)
            return &task->tables.items[i];
    return NULL;
}

bool task_may_see(const Task *task, const char *file, const char *column)
{
    return task->request.samples == SAMPLES_FULL || strlist_has(&task->request.documents, file) ||
           permissions_state(&task->permissions, file, NULL) == PERMISSION_GRANTED ||
           permissions_state(&task->permissions, file, column) == PERMISSION_GRANTED;
}

bool task_has_opened_any(const Task *task, const RunResult *result)
{
    for (size_t i = 0; i < task->inputs.count; i++)
        if (result_opened_input(result, task->inputs.items[i].name))
            return true;
    return false;
}

bool task_has_readable_table(const Task *task)
{
    for (size_t i = 0; i < task->tables.count; i++)
        for (size_t j = 0; j < task->tables.items[i].table_count; j++)
            if (!task->tables.items[i].tables[j].problem)
                return true;
    return false;
}

const Round *task_last_round(const Task *task)
{
    return task->round_count ? &task->rounds[task->round_count - 1] : NULL;
}

void model_checks_free(ModelChecks *checks)
{
    free(checks->format);
    free(checks->script);
    free(checks->settings);
    free(checks->from_reply);
    strlist_free(&checks->warnings);
    *checks = (ModelChecks){ 0 };
}

static void parent_context_free(ParentContext *context)
{
    strlist_free(&context->questions);
    strlist_free(&context->settled);
    strlist_free(&context->replies);
    free(context->asked);
    free(context->code);
    free(context->last_reply);
}

void task_free(Task *task)
{
    if (!task)
        return;
    for (size_t i = 0; i < task->call_count; i++) {
        messages_free(&task->calls[i].messages);
        if (task->calls[i].reply)
            message_free(task->calls[i].reply);
        free(task->calls[i].reply);
        free(task->calls[i].failure);
    }
    for (size_t i = 0; i < task->round_count; i++) {
        free(task->rounds[i].code);
        result_free(&task->rounds[i].result);
    }
    for (size_t i = 0; i < task->look_count; i++) {
        free(task->looks[i].name);
        free(task->looks[i].arguments);
        free(task->looks[i].result);
    }
    free(task->looks);
    free(task->calls);
    free(task->rounds);
    task_request_free(&task->request);
    parent_context_free(&task->parent_context);
    model_checks_free(&task->model_checks);
    buffer_free(&task->documents);
    strlist_free(&task->read_by_model);
    claims_free(&task->claims);
    caveats_free(&task->caveats);
    strlist_free(&task->unread);
    permissions_free(&task->permissions);
    inventory_free(&task->inventory);
    store_discard_files(task->store, &task->unkept);
    stored_files_free(&task->unkept);
    stored_files_free(&task->inputs);
    summaries_free(&task->tables);
    json_decref(task->survey);
    masker_free(&task->masker);
    redactor_free(&task->redactor);
    strlist_free(&task->secrets);
    checks_free(&task->checks);
    free(task->answer);
    free(task->unverified);
    free(task);
}
