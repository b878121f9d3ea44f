#include "task/task.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "task/record.h"

enum { QUEUE_PAUSE_MS = 250 };

const char *const task_status_names[] = { "running", "delivered", "needs_input",
                                          "stopped", "gave_up",   "cancelled" };

void task_conclude(Task *task, TaskStatus status, const char *format, ...)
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

int task_note(Task *task, Step step, Error *err)
{
    if (task_record_save(task, err) < 0)
        return error_return(err);
    if (task->watcher.on_step)
        task->watcher.on_step(task->watcher.context, task, step);
    return 0;
}

int task_begin_talk(const Task *task, const char *purpose, const char *opening,
                    Conversation *messages, Error *err)
{
    AUTO_FREE char *path =
        alloc_printf("%s/runtime/prompts/%s.txt", task->desk->config->install_folder, purpose);
    AUTO(buffer_free) Buffer prompt = { 0 };

    if (file_read(AT_FDCWD, path, MIB(1), &prompt) < 0)
        return error_errno(err, "read %s", path);
    strlist_adopt(messages, buffer_take(&prompt));
    strlist_add(messages, opening);
    return 0;
}

/* The call is on record before it is made, so that a crash can't hide what was sent. */
int task_ask(Task *task, const char *purpose, const Conversation *messages, const char **ret_reply,
             Error *err)
{
    Call *call = ARRAY_PUSH(task->calls, task->call_count);
    uint64_t began_ms = clock_now_ms();

    call->purpose = purpose;
    strlist_extend(&call->messages, messages);
    for (size_t i = 0; i < messages->count; i++)
        model_remove_key(&call->messages.items[i]);
    if (task_note(task, STEP_ASKING, err) < 0)
        return error_return(err);

    int status = model_chat(task->desk->model, task->desk->config->install_folder, &call->messages,
                            &task->cancel, &call->reply, err);
    call->wall_ms = clock_now_ms() - began_ms;
    if (status < 0)
        call->failure = alloc_string(err->message);
    *ret_reply = call->reply;
    return status;
}

bool task_reply_was_useless(const Error *err)
{
    return err->kind == ERROR_EMPTY || err->kind == ERROR_TOO_LARGE || err->kind == ERROR_FORBIDDEN;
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

int task_run(Task *task, RunRequest *request, RunResult *result, Error *err)
{
    Run *run = NULL;

    while (should_try_again(task, runner_admit(task->desk->runner, request, &run, err), err)) {
    }
    if (!run)
        return error_return(err);

    /* Cancelling a round cancels its task. The set forgets a descriptor once it is closed. */
    epoll_ctl(task->cancel.request_fd, EPOLL_CTL_ADD, run_cancel_fd(run),
              &(struct epoll_event){ .events = EPOLLIN });
    run_perform(run, &(Attendant){ .cancel = task->cancel, .stdin_fd = -1 }, result);
    return result->outcome == OUTCOME_CANCELLED ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

int task_examine(Task *task, const Examination *examination, Findings *findings, Error *err)
{
    int status;

    do
        status = runner_examine(task->desk->runner, examination, &task->cancel, findings, err);
    while (should_try_again(task, status, err));
    return status < 0 ? error_return(err) : 0;
}

const Round *task_last_round(const Task *task)
{
    return task->round_count ? &task->rounds[task->round_count - 1] : NULL;
}

void task_free(Task *task)
{
    if (!task)
        return;
    for (size_t i = 0; i < task->call_count; i++) {
        strlist_free(&task->calls[i].messages);
        free(task->calls[i].reply);
        free(task->calls[i].failure);
    }
    for (size_t i = 0; i < task->round_count; i++) {
        free(task->rounds[i].code);
        result_free(&task->rounds[i].result);
    }
    free(task->calls);
    free(task->rounds);
    task_request_free(&task->request);
    strlist_free(&task->heritage.questions);
    free(task->heritage.code);
    free(task->heritage.asked);
    inventory_free(&task->inventory);
    store_discard_files(runner_store(task->desk->runner), &task->unkept);
    stored_files_free(&task->unkept);
    stored_files_free(&task->inputs);
    summaries_free(&task->tables);
    lexicon_free(&task->lexicon);
    redactor_free(&task->redactor);
    strlist_free(&task->secrets);
    checks_free(&task->checks);
    free(task->answer);
    free(task->unverified);
    free(task);
}
