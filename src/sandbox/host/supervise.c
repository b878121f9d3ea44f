#include "sandbox/host/supervise.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "sandbox/cgroup/host_memory.h"
#include "sandbox/host/dns_stub.h"
#include "sandbox/host/fast_exit.h"
#include "sandbox/host/host_limits.h"
#include "sandbox/host/seccomp_notify.h"
#include "sandbox/host/session_kernels.h"
#include "sandbox/host/tool_pipe.h"
#include "sandbox/kernel_protocol.h"

#define NOTICED_GROWTH_BYTES MIB(4)

enum {
    WAITING_STAT_PERIOD_MS = 100,
    CHUNK_BYTES = 65536,
    MAX_FAULT_BYTES = 65536,
    STAT_PERIOD_MS = 10,
    DAEMON_STAT_PERIOD_MS = 50, /* a server may wait for hours */
    INIT_TIMEOUT_MS = 10000,    /* past the deadline; freeing gigabytes takes a while */
    STEP_TIMEOUT_MS = STEP_READY_TIMEOUT_MS + STEP_END_TIMEOUT_MS,
};

typedef enum Watched {
    WATCH_STDOUT = STREAM_STDOUT,
    WATCH_STDERR = STREAM_STDERR,
    WATCH_STDIN,
    WATCH_CALLER_STDIN,
    WATCH_CALLS,
    WATCH_KERNELS_CALLS,
    WATCH_DNS_STUB = WATCH_KERNELS_CALLS + KERNEL_ID_COUNT,
    WATCH_REQUESTS,
    WATCH_TOOL_CALLS,
    WATCH_INIT,
    WATCH_CANCEL,
    WATCH_COUNT = WATCH_CANCEL + CANCEL_FDS,
} Watched;

typedef struct Supervisor {
    Sandbox *sandbox;
    const Execution *execution;
    Report *report;
    ProxyRoute route;
    ToolPipe *tool_pipe;
    struct pollfd fds[WATCH_COUNT];
    Bytes unsent;
    Buffer *forwarded; /* room for a chunk of the caller's stdin */
    int caller_stdin_fd;
    uint64_t bases[STAT_COUNT]; /* what they showed before */
    uint64_t base_host_kills;
    uint64_t memory_bytes; /* as init last reported it */
    uint64_t peak_disk_bytes;
    bool disk_began_full;
    uint64_t timeout_ms;
    uint64_t deadline_ms;
    ExitReason stopped_for;
    uint64_t released_us;
    int fast_exit_status; /* or -1 */
    bool is_inert;        /* nothing can act any more, though init has not said so */
} Supervisor;

static bool is_unknown_to_caller(const Execution *execution, const Report *report)
{
    bool has_printed = report->streams[STREAM_STDOUT].size || report->streams[STREAM_STDERR].size;

    return execution->is_repeatable && !report->was_piped_to && !report->has_called_tools &&
           !(execution->io->on_output && has_printed);
}

bool execution_is_repeatable(const Execution *execution, const Report *report)
{
    return is_unknown_to_caller(execution, report) && !report->events.count;
}

/* What steps have left running prints into the next step's streams. */
static bool is_between_steps(const Supervisor *supervisor)
{
    return supervisor->sandbox->is_session && supervisor->execution->kernel == KERNEL_ID_DAEMON;
}

static void stop(Supervisor *supervisor, ExitReason cause)
{
    if (supervisor->stopped_for != EXITED_BY_ITSELF)
        return;
    supervisor->stopped_for = cause;
    supervisor->deadline_ms = clock_now_ms() + supervisor->timeout_ms;
    cancel_watch(CANCEL_NEVER, &supervisor->fds[WATCH_CANCEL]);
    message_send(supervisor->sandbox->init_socket_fd, MESSAGE_KILL, NULL, NULL, &(Error){ 0 });
}

/* Reads once. Returns whether there may be more to read right now. */
static bool read_stream(Supervisor *supervisor, Stream stream)
{
    const ExecIO *io = supervisor->execution->io;
    Buffer *streams = supervisor->report->streams;
    char chunk[CHUNK_BYTES];

    if (supervisor->fds[stream].fd < 0)
        return false;

    ssize_t got = read(supervisor->fds[stream].fd, chunk, sizeof(chunk));
    if (got == 0)
        supervisor->fds[stream].fd = -1;
    if (got <= 0)
        return false;

    uint64_t used = streams[STREAM_STDOUT].size + streams[STREAM_STDERR].size;
    Bytes kept = bytes_head((Bytes){ chunk, (size_t)got },
                            supervisor->execution->limits->output_bytes - used);
    if (kept.size < (size_t)got) {
        stop(supervisor, KILLED_FOR_OUTPUT);
        supervisor->fds[stream].fd = -1;
    }
    buffer_append(&streams[stream], kept);
    if (kept.size && io->on_output && !io->on_output(io->context, stream, kept))
        stop(supervisor, KILLED_FOR_CANCEL);
    return true;
}

/* Moves stdin along by one step, and says what to wait for next. */
static void feed_stdin(Supervisor *supervisor)
{
    struct pollfd *fds = supervisor->fds;
    int *pipe_fd = &supervisor->sandbox->fds[INIT_FD_STDIN];

    if (fds[WATCH_CALLER_STDIN].revents) {
        char *room = buffer_reserve(supervisor->forwarded, CHUNK_BYTES);
        ssize_t got = read(supervisor->caller_stdin_fd, room, CHUNK_BYTES);
        supervisor->report->was_piped_to |= got > 0;
        if (got > 0)
            supervisor->unsent = (Bytes){ room, (size_t)got };
        else if (got == 0 || (errno != EAGAIN && errno != EINTR))
            supervisor->caller_stdin_fd = -1;
    }
    if (supervisor->unsent.size) {
        ssize_t sent = write(*pipe_fd, supervisor->unsent.data, supervisor->unsent.size);
        if (sent >= 0) {
            supervisor->unsent = bytes_skip(supervisor->unsent, (size_t)sent);
        } else if (errno != EAGAIN) { /* a program need not read it all */
            supervisor->unsent.size = 0;
            supervisor->caller_stdin_fd = -1;
        }
    }

    bool sending = supervisor->unsent.size > 0;
    if (!sending && supervisor->caller_stdin_fd < 0)
        fd_close(pipe_fd);
    fds[WATCH_STDIN] = (struct pollfd){ sending ? *pipe_fd : -1, POLLOUT, 0 };
    fds[WATCH_CALLER_STDIN] =
        (struct pollfd){ sending ? -1 : supervisor->caller_stdin_fd, POLLIN, 0 };
}

static bool stat_rose(const Supervisor *supervisor, CgroupStat stat)
{
    uint64_t count;

    return cgroup_read(&supervisor->sandbox->cgroup, stat, &count) &&
           count > supervisor->bases[stat];
}

static ExitReason cause_of_kill(const Supervisor *supervisor)
{
    return cgroup_has_met_memory_limit(&supervisor->sandbox->cgroup) ? KILLED_FOR_MEMORY
                                                                     : KILLED_FOR_HOST_MEMORY;
}

/* Of init, of the launcher, or of a run that has no cgroup. */
static bool host_has_killed(const Supervisor *supervisor)
{
    return host_memory_count_kills(supervisor->execution->account->budget->kills_fd) >
           supervisor->base_host_kills;
}

/* All zeroes where the sandbox has no file system of its own, and init measures. */
static struct statvfs look_at_disk(const Sandbox *sandbox)
{
    struct statvfs disk = { 0 };

    if (sandbox->mode->has_mounts)
        fstatvfs(sandbox->fds[INIT_FD_WORKSPACE], &disk);
    return disk;
}

static uint64_t used_bytes(struct statvfs disk)
{
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
}

static bool is_full(struct statvfs disk)
{
    return disk.f_blocks && (disk.f_bavail == 0 || disk.f_favail == 0);
}

static uint64_t measure_memory(const Supervisor *supervisor)
{
    const Cgroup *cgroup = &supervisor->sandbox->cgroup;

    return cgroup_has(cgroup, CONTROLLER_MEMORY) ? cgroup_held_bytes(cgroup)
                                                 : supervisor->memory_bytes;
}

static void report_memory(Supervisor *supervisor)
{
    const Execution *execution = supervisor->execution;

    if (!account_report(execution->account, measure_memory(supervisor),
                        execution_is_repeatable(execution, supervisor->report)))
        stop(supervisor, KILLED_FOR_HOST_MEMORY);
}

/* The kernel may have killed only a worker, for which the rest would wait for ever. */
static void check_stats(Supervisor *supervisor)
{
    uint64_t cpu_us;

    if (stat_rose(supervisor, STAT_OOM_KILLS))
        stop(supervisor, cause_of_kill(supervisor));
    report_memory(supervisor);

    uint64_t disk_bytes = used_bytes(look_at_disk(supervisor->sandbox));
    supervisor->peak_disk_bytes = MAX(supervisor->peak_disk_bytes, disk_bytes);
    if (cgroup_read(&supervisor->sandbox->cgroup, STAT_CPU_US, &cpu_us) &&
        cpu_us - supervisor->bases[STAT_CPU_US] > supervisor->execution->limits->cpu_ms * 1000)
        stop(supervisor, KILLED_FOR_CPU);
}

/* The next attempt has only the time that is left, which must be enough to get as far. */
static bool grant_colder_start(Supervisor *supervisor)
{
    const Execution *execution = supervisor->execution;
    uint64_t used_ms = (clock_read_us(CLOCK_MONOTONIC) - supervisor->released_us) / 1000;

    if (!execution->may_start_colder || !is_unknown_to_caller(execution, supervisor->report) ||
        supervisor->stopped_for != EXITED_BY_ITSELF || supervisor->fast_exit_status >= 0 ||
        used_ms > MIN(execution->limits->wall_ms, execution->limits->cpu_ms) / 2)
        return false;

    supervisor->report->needs_colder_start = true;
    for (Watched watched = 0; watched <= WATCH_CALLER_STDIN; watched++)
        supervisor->fds[watched].fd = -1;
    stop(supervisor, KILLED_FOR_CANCEL);
    return true;
}

/* A session's kernel has no use for a fast exit. If it asks for one, it is left waiting. */
static void serve_call(Supervisor *supervisor, int listener_fd)
{
    FastExit fast_exit;

    if (!seccomp_notify_serve(sandbox_as_origin(supervisor->sandbox), listener_fd,
                              &supervisor->route, &supervisor->report->events, &fast_exit))
        return;
    if (fast_exit.asks_for_colder_start) {
        if (!supervisor->report->needs_colder_start && !grant_colder_start(supervisor))
            seccomp_notify_refuse(listener_fd, fast_exit.call_id);
        return;
    }
    if (supervisor->sandbox->is_session || supervisor->fast_exit_status >= 0)
        return;
    supervisor->fast_exit_status = fast_exit.status;
    supervisor->report->ending.wall_us = clock_read_us(CLOCK_MONOTONIC) - supervisor->released_us;
    supervisor->is_inert = fast_exit_end_program(supervisor->sandbox, &fast_exit);
}

static void set_waiting(const Supervisor *supervisor, Waiting waiting)
{
    message_send(supervisor->sandbox->init_socket_fd, MESSAGE_WAITING, &waiting, NULL,
                 &(Error){ 0 });
}

static bool freezes_while_waiting(const Sandbox *sandbox)
{
    return !sandbox->is_session && host_ptrace_scope() <= sandbox->mode->max_ptrace_scope;
}

typedef struct GrowthWatch {
    Supervisor *supervisor; /* which is its thread's alone */
    uint64_t parked_bytes;
    sem_t is_over;
} GrowthWatch;

static bool sleep_unless_over(GrowthWatch *watch)
{
    uint64_t until_ms = clock_now_ms() + WAITING_STAT_PERIOD_MS;
    struct timespec until = { (time_t)(until_ms / 1000), (long)(until_ms % 1000 * 1000000) };

    return sem_clockwait(&watch->is_over, CLOCK_MONOTONIC, &until) < 0;
}

static void *watch_growth(void *context)
{
    GrowthWatch *watch = context;
    Supervisor *supervisor = watch->supervisor;
    int init_fd = supervisor->sandbox->init_socket_fd;

    while (supervisor->stopped_for == EXITED_BY_ITSELF && sleep_unless_over(watch)) {
        while (cancel_wait(CANCEL_NEVER, init_fd, 0) == 0 &&
               message_peek(init_fd) == MESSAGE_MEMORY)
            message_receive(init_fd, MESSAGE_MEMORY, &supervisor->memory_bytes, NULL,
                            &(Error){ 0 });

        uint64_t bytes = measure_memory(supervisor);
        if (bytes < watch->parked_bytes + NOTICED_GROWTH_BYTES)
            continue;
        watch->parked_bytes = bytes;
        if (!account_park(supervisor->execution->account, bytes))
            stop(supervisor, KILLED_FOR_HOST_MEMORY);
    }
    return NULL;
}

/* Init holds what is not frozen to its own limits, but knows nothing of the host's memory. */
static ToolAnswer await_answer(Supervisor *supervisor, uint64_t parked_bytes, Bytes calls,
                               Buffer *ret_results)
{
    const ToolHandler *tools = &supervisor->execution->io->tools;
    GrowthWatch watch = { supervisor, .parked_bytes = parked_bytes };
    pthread_t thread;

    sem_init(&watch.is_over, 0, 0);

    bool is_watched = !freezes_while_waiting(supervisor->sandbox) &&
                      pthread_create(&thread, NULL, watch_growth, &watch) == 0;
    ToolAnswer answer = tools->answer(tools->context, calls, ret_results);

    sem_post(&watch.is_over);
    if (is_watched)
        pthread_join(thread, NULL);
    sem_destroy(&watch.is_over);
    return answer;
}

/* What it has printed comes before its calls. */
static int call_tools(Supervisor *supervisor, Bytes calls, Error *err)
{
    const Execution *execution = supervisor->execution;
    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    uint64_t memory_bytes = measure_memory(supervisor);
    AUTO(buffer_free) Buffer results = { 0 };

    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        read_stream(supervisor, stream);
    supervisor->report->has_called_tools = true;
    if (!account_park(execution->account, memory_bytes))
        stop(supervisor, KILLED_FOR_HOST_MEMORY);
    if (supervisor->stopped_for != EXITED_BY_ITSELF)
        return 0;

    set_waiting(supervisor, WAITING_BEGINS);
    ToolAnswer answer = await_answer(supervisor, memory_bytes, calls, &results);
    uint64_t waited_us = answer == TOOLS_REFUSED ? 0 : clock_read_us(CLOCK_MONOTONIC) - began_us;

    supervisor->released_us += waited_us;
    supervisor->deadline_ms += howmany(waited_us, 1000);
    report_memory(supervisor);
    if (answer == TOOLS_CANCELLED)
        stop(supervisor, KILLED_FOR_CANCEL);
    if (supervisor->stopped_for != EXITED_BY_ITSELF)
        return 0;
    set_waiting(supervisor, answer == TOOLS_REFUSED ? WAITING_WAS_VOID : WAITING_ENDS);
    return tool_pipe_answer(supervisor->tool_pipe, buffer_bytes(&results), err);
}

static int serve_tool_pipe(Supervisor *supervisor, Error *err)
{
    struct pollfd *watched = &supervisor->fds[WATCH_TOOL_CALLS];
    Bytes calls;

    if (supervisor->stopped_for != EXITED_BY_ITSELF || supervisor->fast_exit_status >= 0)
        watched->fd = -1;
    if (watched->fd < 0 || !watched->revents || !tool_pipe_read(supervisor->tool_pipe, &calls))
        return 0;
    return call_tools(supervisor, calls, err);
}

static int dns_fd_of(const Sandbox *sandbox)
{
    return MAX(sandbox->fds[INIT_FD_DNS_STUB], dns_clients_fd(&sandbox->network.dns_clients));
}

static bool serve_lookup(const Supervisor *supervisor)
{
    Sandbox *sandbox = supervisor->sandbox;
    const DnsStub *stub = &supervisor->route.dns_stub;
    EventList *events = &supervisor->report->events;

    return dns_clients_serve(&sandbox->network.dns_clients, stub, events) ||
           dns_stub_serve(stub, sandbox->fds[INIT_FD_DNS_STUB], events);
}

static void serve_events(Supervisor *supervisor)
{
    struct pollfd *fds = supervisor->fds;
    const Requests *requests = &supervisor->execution->requests;

    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        if (fds[stream].revents)
            read_stream(supervisor, stream);
    if (fds[WATCH_STDIN].revents || fds[WATCH_CALLER_STDIN].revents)
        feed_stdin(supervisor);
    for (struct pollfd *calls = fds + WATCH_CALLS; calls < fds + WATCH_DNS_STUB; calls++) {
        if (calls->revents & POLLIN)
            serve_call(supervisor, calls->fd);
        else if (calls->revents & POLLHUP)
            calls->fd = -1;
    }
    if (fds[WATCH_DNS_STUB].revents)
        serve_lookup(supervisor);
    fds[WATCH_DNS_STUB].fd = dns_fd_of(supervisor->sandbox);
    if (fds[WATCH_REQUESTS].revents)
        requests->serve(requests->context, &supervisor->execution->io->cancel,
                        supervisor->deadline_ms - supervisor->timeout_ms);
    if (cancel_fired(&fds[WATCH_CANCEL]))
        stop(supervisor, KILLED_FOR_CANCEL);
}

static int wait_for_exit(Supervisor *supervisor, Error *err)
{
    uint64_t period_ms = is_between_steps(supervisor) ? DAEMON_STAT_PERIOD_MS : STAT_PERIOD_MS;
    uint64_t check_ms = clock_now_ms() + period_ms;
    int init_fd = supervisor->sandbox->init_socket_fd;

    while (!supervisor->is_inert) {
        if (TEMP_FAILURE_RETRY(poll(supervisor->fds, WATCH_COUNT, clock_left_ms(check_ms))) < 0)
            return error_errno(err, "watch the run");
        if (supervisor->fds[WATCH_INIT].revents) {
            if (message_peek(init_fd) != MESSAGE_MEMORY)
                return message_receive(init_fd, MESSAGE_ENDED, &supervisor->report->ending, NULL,
                                       err);
            if (message_receive(init_fd, MESSAGE_MEMORY, &supervisor->memory_bytes, NULL, err) < 0)
                return error_return(err);
            report_memory(supervisor);
        }
        if (clock_now_ms() >= supervisor->deadline_ms)
            return error_set(err, ERROR_TIMEOUT, "the sandbox's init did not end the run");
        if (clock_now_ms() >= check_ms) {
            check_stats(supervisor);
            check_ms = clock_now_ms() + period_ms;
        }
        serve_events(supervisor);
        if (serve_tool_pipe(supervisor, err) < 0)
            return error_return(err);
    }
    supervisor->report->ending.cause = supervisor->stopped_for;
    return 0;
}

static StartRequest start_request(const Sandbox *sandbox, const Execution *execution)
{
    const Cgroup *cgroup = &sandbox->cgroup;
    const SandboxLimits *limits = execution->limits;
    bool may_stall = execution->io->may_stall || execution->tools.size;

    return (StartRequest){
        .pid = sandbox->program.pid,
        .kernel = execution->kernel,
        .flat = execution->flat,
        .shows_data = execution->shows_data,
        .copies_inputs = execution->copies_inputs,
        .keep_others_frozen = execution->keep_others_frozen,
        .with_proxy = execution->proxy_fd >= 0,
        .excludes_runqueue_wait = execution->excludes_runqueue_wait,
        .freezes_while_waiting = execution->tools.size && freezes_while_waiting(sandbox),
        .disk = sandbox_disk_size(sandbox, limits),
        .wall_ms = limits->wall_ms,
        .cpu_ms = cgroup_has(cgroup, CONTROLLER_CPU_USAGE) && !may_stall ? 0 : limits->cpu_ms,
        .memory_bytes = cgroup_has(cgroup, CONTROLLER_MEMORY) ? 0 : limits->memory_bytes,
        .processes = cgroup_has(cgroup, CONTROLLER_PIDS) ? 0 : limits->processes,
        .file_bytes = sandbox->mode->has_mounts
                          ? 0
                          : MAX(limits->disk_bytes, execution->command->scratch_bytes),
    };
}

/* A cgroup can't limit a step to less memory than it begins with, so the watchdog does that. */
static int limit_step(Supervisor *supervisor, StartRequest *request, Error *err)
{
    Sandbox *sandbox = supervisor->sandbox;
    uint64_t memory_bytes = supervisor->execution->limits->memory_bytes;

    request->flat &= sandbox->has_new_inputs;
    if (request->processes)
        request->processes += EXTRA_PROCESSES;
    if (kernels_limit_step(sandbox, memory_bytes, supervisor->execution->takes_all_headroom, err) <
        0)
        return error_return(err);
    if (is_between_steps(supervisor))
        request->memory_bytes += request->memory_bytes ? MAX_HEADROOM_BYTES : 0;
    else if (memory_bytes < sandbox->cgroup.memory_bytes)
        request->memory_bytes = memory_bytes;
    cgroup_read(&sandbox->cgroup, STAT_OOM_KILLS, &supervisor->bases[STAT_OOM_KILLS]);
    cgroup_read(&sandbox->cgroup, STAT_REFUSED_FORKS, &supervisor->bases[STAT_REFUSED_FORKS]);
    supervisor->disk_began_full = is_full(look_at_disk(sandbox));
    return 0;
}

static int start_init(Supervisor *supervisor, const StartRequest *request, Error *err)
{
    Sandbox *sandbox = supervisor->sandbox;
    int init_fd = sandbox->init_socket_fd;
    AUTO_CLOSE int listener_fd = -1;

    if (message_send(init_fd, MESSAGE_START, request, &sandbox->exec_pipe_fd, err) < 0 ||
        message_receive(init_fd, MESSAGE_STARTED, &supervisor->released_us, &listener_fd, err) < 0)
        return error_return(err);
    fd_close(&sandbox->exec_pipe_fd);
    supervisor->deadline_ms =
        clock_now_ms() + supervisor->timeout_ms +
        request->wall_ms * (request->excludes_runqueue_wait ? MAX_STRETCH : 1);
    if (!request->with_proxy)
        return 0;
    return message_send(supervisor->execution->proxy_fd, MESSAGE_LISTEN, NULL, &listener_fd, err);
}

/* Cloche sets the cgroups' limits. Init sets the others, and then releases the program. */
static int release(Supervisor *supervisor, Error *err)
{
    Sandbox *sandbox = supervisor->sandbox;
    const SandboxLimits *limits = supervisor->execution->limits;
    StartRequest request = start_request(sandbox, supervisor->execution);

    if ((sandbox->is_session
             ? limit_step(supervisor, &request, err)
             : cgroup_limit(&sandbox->cgroup, limits->memory_bytes, limits->processes, err)) < 0)
        return error_return(err);
    cgroup_read(&sandbox->cgroup, STAT_CPU_US, &supervisor->bases[STAT_CPU_US]);
    if (!sandbox->is_session)
        feed_stdin(supervisor); /* a step's is in the stage */

    /* A limit so low that the program is already dead is for its exit status to tell. */
    if (sandbox->exec_pipe_fd >= 0 &&
        command_write(supervisor->execution->command, sandbox->exec_pipe_fd, err) < 0 &&
        err->kind != ERROR_HUNG_UP)
        return error_return(err);
    return start_init(supervisor, &request, err);
}

/* What a step wrote beyond its limit must not pass for the next step's. */
static void discard(int pipe_fd)
{
    char chunk[CHUNK_BYTES];

    while (read(pipe_fd, chunk, sizeof(chunk)) > 0) {
    }
}

/* No writer can act, so what the pipes hold now is all there will be. */
static void drain(Supervisor *supervisor)
{
    const Sandbox *sandbox = supervisor->sandbox;

    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        while (read_stream(supervisor, stream)) {
        }
    for (Stream stream = 0; sandbox->is_session && stream < STREAM_COUNT; stream++)
        discard(sandbox->fds[INIT_FD_STDOUT + stream]);
    while (serve_lookup(supervisor)) {
    }
    file_read_fd(sandbox->fds[INIT_FD_FAULT], MAX_FAULT_BYTES, &supervisor->report->fault);
}

static bool was_killed(const ExitInfo *ending)
{
    return ending->cause == EXITED_BY_ITSELF &&
           (ending->wait_status == W_EXITCODE(0, SIGKILL) ||
            ending->wait_status == W_EXITCODE(128 + SIGKILL, 0));
}

static void complete_exit_info(const Supervisor *supervisor, struct statvfs disk)
{
    const Sandbox *sandbox = supervisor->sandbox;
    ExitInfo *ending = &supervisor->report->ending;

    /* A program that ended by itself was not cancelled, but it may have written too much. */
    if (ending->cause == KILLED_FOR_CANCEL || supervisor->stopped_for == KILLED_FOR_OUTPUT)
        ending->cause = supervisor->stopped_for;
    if (stat_rose(supervisor, STAT_OOM_KILLS))
        ending->cause = cause_of_kill(supervisor);
    else if (was_killed(ending) && !cgroup_has(&sandbox->cgroup, CONTROLLER_MEMORY) &&
             host_has_killed(supervisor))
        ending->cause = KILLED_FOR_HOST_MEMORY;
    if (supervisor->fast_exit_status >= 0)
        ending->wait_status = ending->cause == EXITED_BY_ITSELF
                                  ? W_EXITCODE(supervisor->fast_exit_status, 0)
                                  : W_EXITCODE(0, SIGKILL);
    if (stat_rose(supervisor, STAT_REFUSED_FORKS))
        ending->out_of_processes = true;
    if (cgroup_read(&sandbox->cgroup, STAT_CPU_US, &ending->cpu_us))
        ending->cpu_us -= supervisor->bases[STAT_CPU_US];
    if (cgroup_read(&sandbox->cgroup, STAT_PEAK_MEMORY_BYTES, &ending->peak_memory_bytes))
        ending->peak_memory_bytes -=
            MIN(ending->peak_memory_bytes, sandbox->cgroup.precharged_bytes);
    ending->peak_disk_bytes = MAX(ending->peak_disk_bytes, supervisor->peak_disk_bytes);
    supervisor->report->disk_was_full =
        ending->out_of_disk || (!supervisor->disk_began_full && is_full(disk));
}

/* The socket closes before any of the run's code has run, so what it holds can be believed. */
static int check_exec(const Sandbox *sandbox, Error *err)
{
    int status = message_receive(sandbox->program_socket_fd, MESSAGE_FAILED, NULL, NULL, err);

    return status == -ERROR_HUNG_UP ? 0 : status;
}

static int commit_step(const Supervisor *supervisor, Error *err)
{
    Sandbox *sandbox = supervisor->sandbox;
    Report *report = supervisor->report;
    const Cgroup *cgroup =
        cgroup_has(&sandbox->cgroup, CONTROLLER_MEMORY) ? &sandbox->cgroup : NULL;
    StepCommit commit;
    bool is_step = !is_between_steps(supervisor);

    /* To undo a JavaScript step is to lose its variables. */
    if (is_step && report->ending.cause == EXITED_BY_ITSELF &&
        supervisor->execution->kernel != KERNEL_ID_NODE &&
        account_must_undo_step(supervisor->execution->account, measure_memory(supervisor)))
        report->ending.cause = KILLED_FOR_HOST_MEMORY;
    if (kernels_settle(sandbox, is_step && report->ending.cause != EXITED_BY_ITSELF, &commit, err) <
        0)
        return error_return(err);
    report->session_state = commit.session_state;
    if (!account_report_end(supervisor->execution->account,
                            cgroup ? cgroup_held_bytes(cgroup) : commit.memory_bytes, cgroup)) {
        report->ending.cause = KILLED_FOR_HOST_MEMORY;
        report->session_state = SESSION_LOST;
    }
    return 0;
}

int execution_run(Sandbox *sandbox, const Execution *execution, Report *report, Error *err)
{
    AUTO(buffer_free) Buffer forwarded = { 0 };
    AUTO(tool_pipe_close) ToolPipe tool_pipe = TOOL_PIPE_CLOSED;

    if (execution->tools.size && tool_pipe_open(&tool_pipe, sandbox, execution->tools, err) < 0)
        return error_return(err);

    Supervisor supervisor = {
        .sandbox = sandbox,
        .execution = execution,
        .report = report,
        .route = { { execution->allowed_hosts, &sandbox->resolved_names }, execution->proxy_fd },
        .tool_pipe = &tool_pipe,
        .fds = {
            [WATCH_STDOUT] = { sandbox->fds[INIT_FD_STDOUT], POLLIN, 0 },
            [WATCH_STDERR] = { sandbox->fds[INIT_FD_STDERR], POLLIN, 0 },
            [WATCH_CALLS] = { sandbox->listener_fd, POLLIN, 0 },
            [WATCH_DNS_STUB] = { dns_fd_of(sandbox), POLLIN, 0 },
            [WATCH_REQUESTS] = { execution->requests.serve ? execution->requests.fd : -1, POLLIN, 0 },
            [WATCH_TOOL_CALLS] = { tool_pipe.calls_fd, POLLIN, 0 },
            [WATCH_INIT] = { sandbox->init_socket_fd, POLLIN, 0 },
        },
        .unsent = execution->stdin_bytes,
        .forwarded = &forwarded,
        .caller_stdin_fd = execution->io->stdin_fd,
        .base_host_kills = host_memory_count_kills(execution->account->budget->kills_fd),
        .memory_bytes = sandbox->is_session ? account_used_bytes(execution->account) : 0,
        .timeout_ms = sandbox->is_session ? STEP_TIMEOUT_MS : INIT_TIMEOUT_MS,
        .fast_exit_status = -1,
    };

    report->slot_root = sandbox->slot_root;
    supervisor.fds[WATCH_STDIN].fd = supervisor.fds[WATCH_CALLER_STDIN].fd = -1;
    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        supervisor.fds[WATCH_KERNELS_CALLS + kernel] =
            (struct pollfd){ sandbox->kernel_fds[kernel], POLLIN, 0 };
    if (is_between_steps(&supervisor))
        supervisor.fds[WATCH_STDOUT].fd = supervisor.fds[WATCH_STDERR].fd = -1;
    cancel_watch(&execution->io->cancel, &supervisor.fds[WATCH_CANCEL]);
    if (release(&supervisor, err) < 0 || wait_for_exit(&supervisor, err) < 0) {
        sandbox_kill(sandbox);
        return host_has_killed(&supervisor)
                   ? error_set(err, ERROR_NO_MEMORY, "the host ran out of memory")
                   : error_return(err);
    }
    if (!is_between_steps(&supervisor))
        drain(&supervisor);

    struct statvfs disk = look_at_disk(sandbox);
    complete_exit_info(&supervisor, disk);
    if (sandbox->is_session)
        return commit_step(&supervisor, err);
    account_report_end(execution->account, used_bytes(disk), NULL);
    return sandbox->warm ? 0 : check_exec(sandbox, err);
}
