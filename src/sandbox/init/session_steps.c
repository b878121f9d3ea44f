#include "sandbox/init/session_steps.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "sandbox/init/supervise.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/kernel_protocol.h"

/*
 * When memory runs out, the kernel kills the process with the most of it, counting for each this
 * many thousandths of the limit on top. So all that a step runs comes before all that it doesn't.
 */
#define OOM_FIRST "1000"
#define OOM_LAST "1"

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
            steps->is_lost |= kernel != KERNEL_ID_SHELL;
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

int steps_adopt(Steps *steps, Adoption adoption, int exec_pipe_fd, Error *err)
{
    fd_close(&steps->kernels[adoption.kernel].exec_pipe_fd);
    steps->kernels[adoption.kernel] = (KernelProc){ adoption.pid, exec_pipe_fd };
    if (adoption.kernel == KERNEL_ID_PYTHON)
        watchdog_discount(&steps->watchdog, adoption.pid);
    return watchdog_set_limits(adoption.pid, steps->limits.processes, steps->limits.file_bytes,
                               err);
}

/* A process can keep this from being done, and risks only its own session by that. */
static void set_oom_score(const Steps *steps, pid_t pid, const char *score)
{
    AUTO_FREE char *path = alloc_printf("%d/oom_score_adj", pid);

    if (pid)
        file_write(steps->proc_fd, path, score);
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
    return !steps->kernels[steps->working].pid;
}

/* Returns whether the working kernel sent such a message, or else notes the cause. */
static bool await_message(Steps *steps, KernelMessage *message, short from_cloche,
                          uint64_t timeout_ms)
{
    const KernelProc *proc = &steps->kernels[steps->working];
    Wait wait = { steps, proc->exec_pipe_fd, message, false };
    Supervision supervision = {
        timeout_ms,         from_cloche,          steps->freezer.children_fd,
        &wait.exec_pipe_fd, has_answered_or_died, &wait
    };

    if (proc->pid)
        steps->exit_info.cause = supervise(&steps->watchdog, &supervision);
    return wait.has_received;
}

/* Until there is a checkpoint, to stop the step would be to lose the session, so it has to wait. */
static bool await_readiness(Steps *steps, bool keep_others_frozen)
{
    const KernelProc *proc = &steps->kernels[steps->working];
    KernelMessage ready = { KERNEL_READY, 0 };
    uint64_t budget = steps->limits.memory_bytes;

    freezer_reap(&steps->freezer);
    set_oom_score(steps, proc->pid, OOM_FIRST);
    freezer_release(&steps->freezer, keep_others_frozen ? proc->pid : 0);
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

    if (!await_readiness(steps, request->keep_others_frozen))
        return false;

    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    uint64_t late_ms =
        MIN(MAX(began_us / 1000, latest_start_ms) - latest_start_ms, request->wall_ms);
    watchdog_begin_step(&steps->watchdog, request);
    send_byte(&steps->kernels[steps->working], STEP_PROCEED);

    bool is_done = await_message(steps, &done, POLLIN, request->wall_ms - late_ms);
    steps->exit_info.wall_us = clock_read_us(CLOCK_MONOTONIC) - began_us;
    if (is_done)
        steps->exit_info.wait_status = done.value & 0xFFFF;
    watchdog_end_step(&steps->watchdog, &steps->exit_info);
    return is_done;
}

/* Earlier steps' processes go too: one of them may be what is using up the limits. */
static int kill_step(Steps *steps, Error *err)
{
    pid_t spared[KERNEL_ID_COUNT];

    for (KernelId kernel = 0; kernel < KERNEL_ID_COUNT; kernel++)
        spared[kernel] = kernel == steps->working ? steps->checkpoint : steps->kernels[kernel].pid;
    if (steps->kernels[steps->working].pid)
        kill(steps->kernels[steps->working].pid, SIGKILL);
    if (freezer_freeze_all(&steps->freezer, err) < 0)
        return error_return(err);

    freezer_kill(&steps->freezer, spared, KERNEL_ID_COUNT);
    if (freezer_freeze_all(&steps->freezer, err) < 0)
        return error_return(err);
    freezer_reap(&steps->freezer);
    return 0;
}

/* A KILL may have crossed the ENDED. */
static int receive_commit(bool *ret_undo, Error *err)
{
    while (cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1) == 0 &&
           message_peek(HELPER_SOCKET_FD) == MESSAGE_KILL)
        message_receive(HELPER_SOCKET_FD, MESSAGE_KILL, NULL, NULL, err);
    return message_receive(HELPER_SOCKET_FD, MESSAGE_COMMIT, ret_undo, NULL, err);
}

static StepCommit commit_step(Steps *steps, bool is_undone)
{
    KernelProc *proc = &steps->kernels[steps->working];
    StepCommit commit = { .session_state = SESSION_KEPT };

    if (steps->limits.memory_bytes)
        commit.memory_bytes =
            watchdog_measure_session(&steps->watchdog, is_undone ? 0 : steps->checkpoint);
    if (is_undone) {
        proc->pid =
            steps->checkpoint && freezer_is_frozen_alive(steps->checkpoint) ? steps->checkpoint : 0;
        steps->is_lost |= !proc->pid && steps->working != KERNEL_ID_SHELL;
        commit.session_state = proc->pid ? SESSION_ROLLED_BACK : SESSION_KEPT;
    } else if (steps->checkpoint) {
        kill(steps->checkpoint, SIGKILL);
    }
    set_oom_score(steps, proc->pid, OOM_LAST);
    steps->checkpoint = 0;
    steps->working = KERNEL_ID_COUNT;

    commit.session_state = steps->is_lost ? SESSION_LOST : commit.session_state;
    commit.has_shell_kernel = steps->kernels[KERNEL_ID_SHELL].pid != 0;
    return commit;
}

int steps_take(Steps *steps, const StartRequest *request, Error *err)
{
    const KernelProc *proc = &steps->kernels[request->kernel];
    bool must_undo;

    steps->working = request->kernel;
    steps->exit_info = (ExitInfo){ .wait_status = W_EXITCODE(0, SIGKILL) };

    bool is_done = run(steps, request);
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

    steps->is_lost |= watchdog_is_far_over_disk(&steps->watchdog);
    StepCommit commit = commit_step(steps, has_failed || must_undo);
    return message_send(HELPER_SOCKET_FD, MESSAGE_COMMITTED, &commit, NULL, err);
}
