#include "session/process.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/utf8.h"

#define MAX_PART_BYTES KIB(256)

Process *process_new(RunRequest *request)
{
    Process *process = alloc_zeroed(sizeof(*process));

    *process = (Process){ .references = 1,
                          .started_unix_ms = clock_unix_ms(),
                          .started_us = clock_read_us(CLOCK_MONOTONIC),
                          .request = *request,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER };
    *request = request_new();
    return process;
}

Process *process_keep(Process *process)
{
    process->references++;
    return process;
}

void process_release(Process **reference)
{
    Process *process = TAKE_PTR(*reference);

    if (!process || --process->references)
        return;
    request_free(&process->request);
    output_log_free(&process->log);
    json_decref(process->attachment);
    free(process->command);
    free(process->end.message);
    free(process);
}

void process_add_output(Process *process, Stream stream, Bytes bytes)
{
    LOCK_GUARD(&process->mutex);

    output_log_add(&process->log, stream, bytes);
    pthread_cond_broadcast(&process->changed);
}

/* With the lock held. */
static uint64_t first_needed(const Process *process)
{
    uint64_t offset = output_log_end(&process->log);

    for (Follower *one = LIST_FIRST(&process->followers); one; one = LIST_NEXT(one, link))
        offset = MIN(offset, one->offset);
    return offset;
}

void process_trim(Process *process, uint64_t bytes)
{
    OutputLog *log = &process->log;
    LOCK_GUARD(&process->mutex);
    uint64_t size = output_log_size(log);

    if (size > bytes)
        output_log_drop_before(
            log, MIN(output_log_end(log) - log->bytes.size * bytes / size, first_needed(process)));
}

uint64_t process_output_size(Process *process)
{
    LOCK_GUARD(&process->mutex);

    return output_log_size(&process->log);
}

int64_t process_lag(Process *process)
{
    LOCK_GUARD(&process->mutex);

    if (LIST_EMPTY(&process->followers) || process->end.has_exited)
        return -1;
    return (int64_t)(output_log_end(&process->log) - first_needed(process));
}

/* Only the thread that calls this adds to the log or trims it. */
void process_conclude(Process *process, Report *report, const Isolation *isolation,
                      const Error *failure)
{
    AUTO(result_free) RunResult result = { 0 };
    Stream stream;
    Bytes part;

    for (uint64_t offset = process->log.start;
         (part = output_log_read(&process->log, offset, &stream)).size; offset += part.size)
        buffer_append(&report->streams[stream], part);
    report->ending.wall_us = clock_read_us(CLOCK_MONOTONIC) - process->started_us;
    run_conclude(TAKE_PTR(process->run), report, isolation, failure, &result);
    request_free(&process->request);
    process->request = request_new();

    LOCK_GUARD(&process->mutex);
    process->end =
        (ProcessEnd){ true,           result_exit_code(&result), result_signal(&result),
                      result.outcome, TAKE_PTR(result.message),  clock_read_us(CLOCK_MONOTONIC) };
    pthread_cond_broadcast(&process->changed);
}

ProcessEnd process_end(Process *process)
{
    LOCK_GUARD(&process->mutex);

    return process->end;
}

bool process_await(Process *process, uint64_t offset, uint64_t timeout_ms)
{
    uint64_t deadline_ms = clock_now_ms() + timeout_ms;
    LOCK_GUARD(&process->mutex);

    while (!process->end.has_exited && output_log_end(&process->log) <= offset)
        if (!lock_wait_until(&process->changed, &process->mutex, deadline_ms))
            return false;
    return true;
}

uint64_t process_skip_unfinished(Process *process, uint64_t offset)
{
    const OutputLog *log = &process->log;
    LOCK_GUARD(&process->mutex);
    Bytes text = bytes_skip(buffer_bytes(&log->bytes), offset - MIN(offset, log->start));

    return offset < log->start || utf8_complete(text).size ? offset : offset + text.size;
}

void process_follow(Process *process, Follower *follower)
{
    LOCK_GUARD(&process->mutex);

    follower->offset = output_log_end(&process->log);
    LIST_INSERT_HEAD(&process->followers, follower, link);
}

void process_unfollow(Process *process, Follower *follower)
{
    LOCK_GUARD(&process->mutex);

    LIST_REMOVE(follower, link);
}

bool process_read_on(Process *process, Follower *follower, Stream *ret_stream, Buffer *out)
{
    LOCK_GUARD(&process->mutex);
    Bytes part =
        bytes_head(output_log_read(&process->log, follower->offset, ret_stream), MAX_PART_BYTES);

    buffer_append(out, part);
    follower->offset += part.size;
    return part.size;
}

uint64_t process_output_end(Process *process)
{
    LOCK_GUARD(&process->mutex);

    return output_log_end(&process->log);
}

/* With the lock held. It moves the offset to where the text begins. */
static Bytes text_from(const Process *process, uint64_t *offset, size_t max_bytes)
{
    const OutputLog *log = &process->log;

    *offset = MIN(MAX(*offset, log->start), output_log_end(log));

    Bytes rest = bytes_skip(buffer_bytes(&log->bytes), *offset - log->start);
    return process->end.has_exited && rest.size <= max_bytes
               ? rest
               : utf8_complete(bytes_head(rest, max_bytes));
}

uint64_t process_copy_output(Process *process, uint64_t offset, size_t max_bytes, Buffer *out)
{
    LOCK_GUARD(&process->mutex);

    buffer_append(out, text_from(process, &offset, max_bytes));
    return offset;
}

/* With the lock held. */
static json_t *describe(const Process *process)
{
    const ProcessEnd *end = &process->end;

    return json_pack("{ss si so sb ss so so ss? so so}", "process_id", process->id.text, "pid",
                     process->pid, "command", json_from_text(process->command), "pty",
                     process->has_terminal, "status", end->has_exited ? "exited" : "running",
                     "exit_code", end->has_exited ? json_integer(end->exit_code) : json_null(),
                     "signal", end->signal ? json_integer(end->signal) : json_null(), "outcome",
                     end->has_exited ? outcome_name(end->outcome) : NULL, "message",
                     json_from_text_or_null(end->message), "started_at",
                     json_from_time(process->started_unix_ms));
}

json_t *process_to_json(Process *process)
{
    LOCK_GUARD(&process->mutex);

    return describe(process);
}

json_t *process_output_to_json(Process *process, uint64_t offset)
{
    const OutputLog *log = &process->log;
    LOCK_GUARD(&process->mutex);
    uint64_t first = offset;
    Bytes text = text_from(process, &first, SIZE_MAX);
    json_t *description = describe(process);

    json_object_update_new(description,
                           json_pack("{so sI sb}", "output", json_from_bytes(text), "next_offset",
                                     (json_int_t)first + (json_int_t)text.size, "truncated",
                                     offset < log->start));
    return description;
}
