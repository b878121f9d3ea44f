#include "sandbox/init/session_steps.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "sandbox/init/supervise.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/kernel_protocol.h"

/*
 * When memory runs out, the kernel kills the process with the most of it, counting for each this
 * many thousandths of the limit on top. So all that a step runs comes before all that it doesn't.
 */
#define OOM_FIRST "1000"
#define OOM_NEXT "500" /* the daemon, and so what it starts */
#define OOM_LAST "1"

static bool has_variables(KernelId kernel)
{
    return kernel == KERNEL_ID_PYTHON || kernel == KERNEL_ID_NODE;
}

static void note_exit(void *context, pid_t pid, int wait_status)
{
    Steps *steps = context;

    if (pid == steps->checkpoint)
        steps->checkpoint = 0;
    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++) {
        if (steps->kernels[kernel].pid != pid)
            continue;
        steps->kernels[kernel].pid = 0;
        if (kernel == steps->working)
            steps->exit_info.wait_status = wait_status;
        else
            steps->has_lost_variables |= has_variables(kernel);
        steps->has_orphans |= kernel == KERNEL_ID_DAEMON;
    }
}

int steps_init(Steps *steps, const Slot *slot, SessionRequest limits, int children_fd, Error *err)
{
    *steps = (Steps){ .freezer = { slot, children_fd, note_exit, steps },
                      .watchdog = { .slot = slot },
                      .limits = limits,
                      .working = KERNEL_ID_COUNT };
    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        steps->kernels[kernel].exec_pipe_fd = -1;
    return isolation_init_ops(slot->mode)->open_session(&steps->proc_fd, err);
}

/* A process can keep this from being done, and risks only its own session by that. */
static void set_oom_score(const Steps *steps, pid_t pid, const char *score)
{
    AUTO_FREE char *path = alloc_printf("%d/oom_score_adj", pid);

    if (pid)
        file_write(steps->proc_fd, path, score);
}

int steps_adopt(Steps *steps, Adoption adoption, int exec_pipe_fd, Error *err)
{
    const SessionRequest *limits = &steps->limits;

    fd_close(&steps->kernels[adoption.kernel].exec_pipe_fd);
    steps->kernels[adoption.kernel] = (KernelProc){ adoption.pid, exec_pipe_fd };
    if (adoption.kernel == KERNEL_ID_PYTHON)
        watchdog_discount(&steps->watchdog, adoption.pid);
    if (watchdog_set_limits(adoption.pid, limits->processes, limits->file_bytes, err) < 0)
        return error_return(err);
    if (adoption.kernel != KERNEL_ID_DAEMON)
        return 0;

    set_oom_score(steps, adoption.pid, OOM_NEXT);
    if (!freezer_freeze_one(&steps->freezer, adoption.pid))
        kill(adoption.pid, SIGKILL);
    return message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, err);
}

static void send_byte(const KernelProc *proc, char what)
{
    send(proc->exec_pipe_fd, &what, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void keep_checkpoint(Steps *steps, pid_t pid)
{
    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        if (pid == steps->kernels[kernel].pid)
            return;
    if (pid > 1 && freezer_freeze_one(&steps->freezer, pid)) {
        steps->checkpoint = pid;
        set_oom_score(steps, pid, OOM_LAST);
    }
}

typedef struct Wait {
    Steps *steps;
    int exec_pipe_fd; /* -1 once it has closed */
    KernelMessage *message;
    bool has_received;
} Wait;

/* What it has started can stop it, and every call would then wait. */
static void keep_daemon_going(const Steps *steps)
{
    pid_t daemon = steps->kernels[KERNEL_ID_DAEMON].pid;
    siginfo_t stop = { 0 };

    if (daemon && waitid(P_PID, (id_t)daemon, &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        stop.si_code == CLD_STOPPED)
        kill(daemon, SIGCONT);
}

static bool has_answered_or_died(void *context)
{
    Wait *wait = context;
    Steps *steps = wait->steps;
    KernelMessage received = { 0 };
    ssize_t got = recv(wait->exec_pipe_fd, &received, sizeof(received), MSG_DONTWAIT);

    if (got == 0 || (got < 0 && errno != EAGAIN))
        wait->exec_pipe_fd = -1;
    if (received.kind == wait->message->kind) {
        *wait->message = received;
        return wait->has_received = true;
    }
    freezer_reap(&steps->freezer);
    keep_daemon_going(steps);
    return !steps->kernels[steps->working].pid;
}

/* Returns whether the working kernel sent such a message, or else notes the cause. */
static bool await_message(Steps *steps, KernelMessage *message, short from_cloche,
                          uint64_t timeout_ms)
{
    const KernelProc *proc = &steps->kernels[steps->working];
    Wait wait = { steps, proc->exec_pipe_fd, message, false };
    Supervision supervision = { timeout_ms,         from_cloche,          &steps->freezer,
                                &wait.exec_pipe_fd, has_answered_or_died, .context = &wait };

    if (proc->pid)
        steps->exit_info.cause = supervise(&steps->watchdog, &supervision);
    steps->waited_us = supervision.waited_us;
    return wait.has_received;
}

/* Until there is a checkpoint, to stop the step would be to lose the variables, so it waits. */
static bool await_readiness(Steps *steps)
{
    const KernelProc *proc = &steps->kernels[steps->working];
    KernelMessage ready = { KERNEL_READY, 0 };
    uint64_t budget = steps->limits.memory_bytes;

    freezer_reap(&steps->freezer);
    set_oom_score(steps, proc->pid, OOM_FIRST);
    freezer_release(&steps->freezer, 0);
    steps->watchdog.request =
        (StartRequest){ .memory_bytes = budget ? budget + MAX_HEADROOM_BYTES : 0 };
    send_byte(proc, STEP_BEGIN);
    if (!await_message(steps, &ready, POLLRDHUP, STEP_READY_TIMEOUT_MS))
        return false;
    keep_checkpoint(steps, ready.value);
    return true;
}

/* Returns whether the kernel finished it. */
static bool run(Steps *steps, const StartRequest *request)
{
    uint64_t latest_start_ms = clock_now_ms() + STEP_READY_GRACE_MS;
    KernelMessage done = { KERNEL_DONE, 0 };

    if (!await_readiness(steps))
        return false;

    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    uint64_t late_ms =
        MIN(MAX(began_us / 1000, latest_start_ms) - latest_start_ms, request->wall_ms);
    watchdog_begin_step(&steps->watchdog, request);
    send_byte(&steps->kernels[steps->working], STEP_PROCEED);

    bool is_done = await_message(steps, &done, POLLIN, request->wall_ms - late_ms);
    steps->exit_info.wall_us = clock_read_us(CLOCK_MONOTONIC) - began_us - steps->waited_us;
    if (is_done)
        steps->exit_info.wait_status = done.value & 0xFFFF;
    watchdog_end_step(&steps->watchdog, &steps->exit_info);
    return is_done;
}

/* It lasts until Cloche ends it or a limit does. The code may have stopped the daemon. */
static void run_daemon(Steps *steps, const StartRequest *request)
{
    pid_t daemon;

    freezer_reap(&steps->freezer);
    if (!(daemon = steps->kernels[KERNEL_ID_DAEMON].pid))
        return;
    watchdog_begin_step(&steps->watchdog, request);
    freezer_release(&steps->freezer, request->keep_others_frozen ? daemon : 0);
    kill(daemon, SIGCONT);
    await_message(steps, &(KernelMessage){ KERNEL_DONE, 0 }, POLLIN, request->wall_ms);
    watchdog_end_step(&steps->watchdog, &steps->exit_info);
}

/* The daemon adopts the orphans of what it has started. */
static bool is_started_by_daemon(const Steps *steps, pid_t process)
{
    pid_t daemon = steps->kernels[KERNEL_ID_DAEMON].pid;
    pid_t init = getpid();

    for (pid_t ancestor = process; daemon && ancestor > 1 && ancestor != init;) {
        AUTO(buffer_free) Buffer stat = procfs_read(ancestor, "stat");
        if ((ancestor = procfs_parse_stat(buffer_bytes(&stat)).parent) == daemon)
            return true;
    }
    return false;
}

static bool is_left_by_steps(void *context, pid_t process)
{
    const Steps *steps = context;

    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        if (process == steps->kernels[kernel].pid)
            return false;
    return process != steps->checkpoint && !is_started_by_daemon(steps, process);
}

static int kill_frozen(Steps *steps, bool (*is_chosen)(void *, pid_t), Error *err)
{
    freezer_kill(&steps->freezer, is_chosen);
    if (freezer_freeze_all(&steps->freezer, err) < 0)
        return error_return(err);
    freezer_reap(&steps->freezer);
    return 0;
}

/* Earlier steps' processes go too: one of them may be what is using up the limits. */
static int kill_step(Steps *steps, Error *err)
{
    if (steps->kernels[steps->working].pid)
        kill(steps->kernels[steps->working].pid, SIGKILL);
    if (freezer_freeze_all(&steps->freezer, err) < 0)
        return error_return(err);
    return kill_frozen(steps, is_left_by_steps, err);
}

/* A KILL or a WAITING may have crossed the ENDED. */
static int receive_commit(bool *ret_undo, Error *err)
{
    while (cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1) == 0) {
        MessageType type = message_peek(HELPER_SOCKET_FD);
        if (type != MESSAGE_KILL && type != MESSAGE_WAITING)
            break;
        message_receive(HELPER_SOCKET_FD, type, &(Waiting){ 0 }, NULL, err);
    }
    return message_receive(HELPER_SOCKET_FD, MESSAGE_COMMIT, ret_undo, NULL, err);
}

/* What a dead daemon had started can no longer be told from what steps have left. */
static int send_commit(Steps *steps, SessionState state, Error *err)
{
    StepCommit commit = { .session_state = state };

    if (steps->has_orphans && kill_frozen(steps, is_left_by_steps, err) < 0)
        return error_return(err);
    if (steps->has_lost_variables)
        commit.session_state = SESSION_RESTARTED;
    if (watchdog_is_far_over_disk(&steps->watchdog))
        commit.session_state = SESSION_LOST;
    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        commit.has_kernel[kernel] = steps->kernels[kernel].pid != 0;
    if (steps->limits.memory_bytes)
        commit.memory_bytes = watchdog_measure_session(&steps->watchdog, steps->checkpoint);

    if (steps->checkpoint)
        kill(steps->checkpoint, SIGKILL);
    steps->checkpoint = 0;
    steps->working = KERNEL_ID_COUNT;
    steps->has_lost_variables = steps->has_orphans = false;
    return message_send(HELPER_SOCKET_FD, MESSAGE_COMMITTED, &commit, NULL, err);
}

static SessionState roll_back(Steps *steps)
{
    KernelProc *proc = &steps->kernels[steps->working];
    bool has_checkpoint = steps->checkpoint && freezer_is_frozen_alive(steps->checkpoint);

    proc->pid = has_checkpoint ? steps->checkpoint : 0;
    steps->checkpoint = 0;
    steps->has_lost_variables |= !has_checkpoint && has_variables(steps->working);
    return has_checkpoint ? SESSION_ROLLED_BACK : SESSION_KEPT;
}

int steps_take(Steps *steps, const StartRequest *request, Error *err)
{
    const KernelProc *proc = &steps->kernels[request->kernel];
    bool is_step = request->kernel != KERNEL_ID_DAEMON;
    bool must_undo;

    steps->working = request->kernel;
    steps->exit_info = (ExitInfo){ .wait_status = W_EXITCODE(0, SIGKILL) };
    if (!is_step)
        run_daemon(steps, request);

    bool is_done = !is_step || run(steps, request);
    if (is_done && freezer_freeze_all(&steps->freezer, err) < 0)
        return error_return(err);

    bool has_failed = !is_done || !proc->pid;
    if (has_failed && kill_step(steps, err) < 0)
        return error_return(err);

    /* What only Cloche can see, such as a worker that the kernel killed, may undo the step too. */
    if (message_send(HELPER_SOCKET_FD, MESSAGE_ENDED, &steps->exit_info, NULL, err) < 0 ||
        receive_commit(&must_undo, err) < 0)
        return error_return(err);
    if (must_undo && !has_failed && kill_step(steps, err) < 0)
        return error_return(err);

    SessionState state = has_failed || must_undo ? roll_back(steps) : SESSION_KEPT;
    if (is_step)
        set_oom_score(steps, proc->pid, OOM_LAST);
    return send_commit(steps, state, err);
}

static bool is_of_daemon(void *steps, pid_t process)
{
    return is_started_by_daemon(steps, process);
}

int steps_end_processes(Steps *steps, bool or_daemon, Error *err)
{
    pid_t daemon = steps->kernels[KERNEL_ID_DAEMON].pid;

    if (!freezer_kill(&steps->freezer, is_of_daemon) && or_daemon && daemon)
        kill(daemon, SIGKILL);
    if (kill_frozen(steps, is_of_daemon, err) < 0)
        return error_return(err);
    return send_commit(steps, SESSION_KEPT, err);
}
