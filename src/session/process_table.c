#include "session/process_table.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

#define MIN_KEPT_BYTES KIB(32)
#define MAX_LAG_BYTES MIB(1)
#define MAX_UNREAD_BYTES MIB(8) /* which only a daemon that holds nothing back can reach */

enum {
    MAX_EXITED_PROCESSES = 64,
    LIMIT_LASTS_MS = 1000, /* the exits that one limit has caused may come one by one */
};

struct ProcessTable {
    Session *session;
    pthread_mutex_t starting; /* held from a CALL_START until its process is listed */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Process *items[MAX_RUNNING_PROCESSES + MAX_EXITED_PROCESSES];
    size_t count;
    uint64_t started;
    bool has_thread;
    bool may_have_any; /* orphans too */
    _Atomic bool is_suspended;

    /* The thread's own. */
    ExitReason limit;
    uint64_t limit_ms;
    uint64_t counted_bytes; /* of its logs, in the registry's sum */
};

ProcessTable *process_table_new(Session *session)
{
    ProcessTable *table = alloc_zeroed(sizeof(*table));

    *table = (ProcessTable){ session, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                             .changed = PTHREAD_COND_INITIALIZER };
    return table;
}

Process **process_table_list(ProcessTable *table)
{
    LOCK_GUARD(&table->mutex);
    Process **list = alloc_zeroed((table->count + 1) * sizeof(void *));

    for (size_t i = 0; i < table->count; i++)
        list[i] = process_keep(table->items[i]);
    return list;
}

void process_list_free(Process ***list)
{
    for (Process **item = *list; item && *item; item++)
        process_release(item);
    free(*list);
}

static bool is_running(Process *process)
{
    return !process_end(process).has_exited;
}

static int begin_record(Session *session, Process *process, Error *err)
{
    AUTO(spec_free) ExecSpec spec = spec_from_request(&process->request);
    LOCK_GUARD(&session->admitting);

    if (session_complete_step(session, &spec, err) < 0)
        return error_return(err);
    spec.step = 0;
    spec.session = NULL; /* a step may be changing its inputs */
    process->owner = (RunOwner){ &session->placement, .is_process = true };
    if (run_admit(session->runner, &process->request, &spec, &process->owner, &process->run, err) <
        0)
        return error_return(err);
    process->id = *run_id(process->run);

    pthread_mutex_lock(session->mutex);
    session_note_variables(session, run_spec(process->run), false);
    pthread_mutex_unlock(session->mutex);
    return 0;
}

static Report take_report(ProcessTable *table)
{
    CallReply reply = { 0 };

    session_call(table->session, &(SessionCall){ .op = CALL_REPORT }, &reply, &(Error){ 0 });
    buffer_free(&reply.data);
    if (reply.report.ending.cause != EXITED_BY_ITSELF) {
        table->limit = reply.report.ending.cause;
        table->limit_ms = clock_now_ms();
    }
    return reply.report;
}

static void conclude(ProcessTable *table, Process *process, int wait_status, const Error *failure)
{
    Report report = take_report(table);
    bool was_killed =
        wait_status == W_EXITCODE(0, SIGKILL) || wait_status == W_EXITCODE(128 + SIGKILL, 0);
    bool was_limited =
        was_killed && !process->was_killed && clock_now_ms() < table->limit_ms + LIMIT_LASTS_MS;
    bool is_overdue = process->timeout_ms && !failure &&
                      clock_now_ms() >= process->started_us / 1000 + process->timeout_ms;

    report.ending.wait_status = wait_status;
    report.ending.cause = was_limited                         ? table->limit
                          : was_killed && process->was_killed ? KILLED_FOR_CANCEL
                          : was_killed && is_overdue          ? KILLED_FOR_WALL_TIME
                                                              : EXITED_BY_ITSELF;
    process_conclude(process, &report, &table->session->isolation, was_limited ? NULL : failure);
}

/* What orphans have reached or attempted since the last exit must be on record too. */
static void record_orphans(ProcessTable *table)
{
    AUTO(report_free) Report report = take_report(table);
    Session *session = table->session;

    if (!report.events.count && !report.connections.count)
        return;

    RunRequest request = request_new_step(&session->id);
    request_set_tenant(&request, session->spec.tenant);
    request.language = LANGUAGE_BASH;
    buffer_append(&request.code, bytes_of("# what earlier processes had left running"));

    AUTO(process_release) Process *process = process_new(&request);
    report.ending.cause = EXITED_BY_ITSELF;
    if (begin_record(session, process, &(Error){ 0 }) == 0)
        process_conclude(process, &report, &session->isolation, NULL);
}

/* Those up to that number. */
static void interrupt(ProcessTable *table, uint64_t number, const char *reason)
{
    AUTO(process_list_free) Process **list = process_table_list(table);
    Error failure;

    error_format(&failure, ERROR_INTERRUPTED, 0, "%s", reason);
    for (Process **item = list; *item; item++)
        if ((*item)->number <= number && is_running(*item))
            conclude(table, *item, W_EXITCODE(0, SIGKILL), &failure);
}

/* Each may have `output_bytes`, and all together twice that. It is cut by more, and so seldom. */
static void bound_output(Process **list, uint64_t output_bytes)
{
    Process *largest = NULL;
    uint64_t largest_size = 0;
    uint64_t total = 0;

    for (Process **item = list; *item; item++) {
        uint64_t size = process_output_size(*item);

        if (size > output_bytes)
            process_trim(*item, output_bytes / 4 * 3);
        total += size;
        largest = size >= largest_size ? *item : largest;
        largest_size = size >= largest_size ? size : largest_size;
    }
    for (Process **item = list; *item && total > 2 * output_bytes; item++) {
        if (is_running(*item))
            continue;
        total -= process_output_size(*item);
        process_trim(*item, 0);
    }
    if (total > 2 * output_bytes)
        process_trim(largest, largest_size / 2);
}

/* Once all sessions' logs fill their part of the service's memory, each may add only its share. */
static void count_output(ProcessTable *table, Process **list)
{
    const Session *session = table->session;
    const RunConfig *config = session->runner->config;
    uint64_t budget = config->service_bytes / 8;
    uint64_t others = *session->output_bytes - table->counted_bytes;
    uint64_t room = MAX(budget - MIN(budget, others), budget / config->sessions);
    uint64_t total = 0;

    bound_output(list,
                 MIN(session->spec.limits.sandbox.output_bytes, MAX(room / 2, MIN_KEPT_BYTES)));
    for (Process **item = list; *item; item++)
        total += process_output_size(*item);
    *session->output_bytes += total - table->counted_bytes;
    table->counted_bytes = total;
}

static Process *find_running(Process **list, int pid)
{
    while (*list && ((*list)->pid != pid || !is_running(*list)))
        list++;
    return *list;
}

static void take_events(ProcessTable *table, Bytes rest)
{
    pthread_mutex_lock(&table->starting);
    pthread_mutex_unlock(&table->starting);

    AUTO(process_list_free) Process **list = process_table_list(table);
    for (ProcessEvent event; rest.size >= sizeof(event);) {
        memcpy(&event, rest.data, sizeof(event));
        rest = bytes_skip(rest, sizeof(event));

        Process *process = find_running(list, event.pid);
        Bytes bytes = bytes_head(rest, event.kind == EVENT_EXIT ? 0 : (uint32_t)event.value);
        rest = bytes_skip(rest, bytes.size);
        if (process && event.kind == EVENT_EXIT)
            conclude(table, process, event.value & 0xFFFF, NULL);
        else if (process && bytes.size && process_lag(process) < (int64_t)MAX_UNREAD_BYTES)
            process_add_output(process, event.kind ? STREAM_STDERR : STREAM_STDOUT, bytes);
    }
    count_output(table, list);
}

/* A session whose process is being followed is not idle. */
static void list_lagging(ProcessTable *table, Buffer *pids)
{
    AUTO(process_list_free) Process **list = process_table_list(table);
    bool is_followed = false;

    for (Process **item = list; *item; item++) {
        int64_t lag = process_lag(*item);
        int32_t pid = (*item)->pid;

        is_followed |= lag >= 0;
        if (lag > (int64_t)MAX_LAG_BYTES)
            buffer_append(pids, (Bytes){ (const char *)&pid, sizeof(pid) });
    }
    if (is_followed)
        session_touch(table->session);
}

static uint64_t count_started(ProcessTable *table)
{
    LOCK_GUARD(&table->mutex);

    return table->started;
}

/* Returns whether any of the first `started` may have left something. */
static bool poll_once(ProcessTable *table, uint64_t started)
{
    AUTO(call_reply_free) CallReply reply = { 0 };
    AUTO(buffer_free) Buffer held = { 0 };
    Error err = { .message = "the session's daemon was killed" };

    list_lagging(table, &held);

    SessionCall call = { CALL_POLL, .data = buffer_bytes(&held) };
    int status = session_call(table->session, &call, &reply, &err);
    if (status == 0)
        take_events(table, buffer_bytes(&reply.data));
    if (status == 0 && reply.value)
        return true;
    interrupt(table, started, err.message);
    record_orphans(table);
    return false;
}

static void *poll_processes(void *context)
{
    ProcessTable *table = context;

    for (;;) {
        uint64_t started = count_started(table);
        bool has_any = poll_once(table, started);
        LOCK_GUARD(&table->mutex);

        table->may_have_any = has_any || table->started > started;
        if (!table->may_have_any || table->is_suspended) {
            table->has_thread = false;
            pthread_cond_broadcast(&table->changed);
            return NULL;
        }
    }
}

/* With the lock held. Without a thread they stay frozen, until the next start tries again. */
static void start_thread(ProcessTable *table)
{
    pthread_t thread;

    if (table->has_thread || !table->may_have_any || table->is_suspended)
        return;
    table->has_thread = pthread_create(&thread, NULL, poll_processes, table) == 0;
    if (table->has_thread)
        pthread_detach(thread);
}

/* With the lock held: forgets the one that exited first, if there are too many. */
static int make_room(ProcessTable *table, Error *err)
{
    size_t running = 0;
    size_t oldest = 0;
    uint64_t oldest_us = UINT64_MAX;

    for (size_t i = 0; i < table->count; i++) {
        ProcessEnd end = process_end(table->items[i]);

        running += !end.has_exited;
        if (end.has_exited && end.ended_us < oldest_us) {
            oldest = i;
            oldest_us = end.ended_us;
        }
    }
    if (running == MAX_RUNNING_PROCESSES)
        return error_set(err, ERROR_BUSY, "a session may have %d running processes",
                         MAX_RUNNING_PROCESSES);
    if (table->count - running >= MAX_EXITED_PROCESSES) {
        process_release(&table->items[oldest]);
        memmove(table->items + oldest, table->items + oldest + 1,
                (--table->count - oldest) * sizeof(void *));
    }
    return 0;
}

static int spawn(Session *session, Process *process, const StrList *argv, SessionCall call,
                 Error *err)
{
    AUTO(call_reply_free) CallReply reply = { 0 };
    AUTO(buffer_free) Buffer data = { 0 };

    strlist_pack(argv, &data);
    strlist_pack(&run_spec(process->run)->env, &data);
    call.data = buffer_bytes(&data);
    if (session_call(session, &call, &reply, err) < 0)
        return error_return(err);
    process->pid = (int)(reply.value & INT32_MAX);
    if (!(errno = reply.cause))
        return 0;
    if (reply.value == START_FAILED_AT_FOLDER)
        return error_errno_as(err, ERROR_INVALID, "enter the cwd %.300s", call.path.data);
    return error_errno_as(err, errno == EAGAIN || errno == ENOSPC ? ERROR_BUSY : ERROR_INVALID,
                          "start %.300s", argv->items[0]);
}

int process_table_start(ProcessTable *table, Process *process, const StrList *argv,
                        SessionCall call, Error *err)
{
    Session *session = table->session;
    LOCK_GUARD(&table->starting);

    pthread_mutex_lock(&table->mutex);
    int status = make_room(table, err);
    pthread_mutex_unlock(&table->mutex);
    if (status < 0 || begin_record(session, process, err) < 0)
        return error_return(err);
    if (spawn(session, process, argv, call, err) < 0) {
        Error failure = *err;
        failure.kind = err->cause ? ERROR_INPUT : ERROR_FAILED;
        process_conclude(process, &(Report){ 0 }, &session->isolation, &failure);
        return error_return(err);
    }

    pthread_mutex_lock(&table->mutex);
    process->number = ++table->started;
    table->items[table->count++] = process_keep(process);
    table->may_have_any = true;
    start_thread(table);
    pthread_mutex_unlock(&table->mutex);
    return 0;
}

/* If the daemon does not answer, the poll does not either, and fails as this call does. */
void process_table_suspend(ProcessTable *table)
{
    AUTO(call_reply_free) CallReply reply = { 0 };
    LOCK_GUARD(&table->mutex);

    table->is_suspended = true;
    if (!table->has_thread)
        return;
    pthread_mutex_unlock(&table->mutex);
    session_call(table->session, &(SessionCall){ .op = CALL_END_POLL }, &reply, &(Error){ 0 });
    pthread_mutex_lock(&table->mutex);
    while (table->has_thread)
        pthread_cond_wait(&table->changed, &table->mutex);
}

void process_table_resume(ProcessTable *table)
{
    LOCK_GUARD(&table->mutex);

    table->is_suspended = false;
    start_thread(table);
}

bool process_table_may_have_any(ProcessTable *table)
{
    LOCK_GUARD(&table->mutex);

    return table->may_have_any;
}

void process_table_end_all(ProcessTable *table, const char *reason)
{
    process_table_suspend(table);
    if (!table->may_have_any)
        return;
    interrupt(table, UINT64_MAX, reason);
    record_orphans(table);
    table->may_have_any = false;
}

void process_table_free(ProcessTable *table)
{
    for (size_t i = 0; i < table->count; i++)
        process_release(&table->items[i]);
    *table->session->output_bytes -= table->counted_bytes;
    free(table);
}
