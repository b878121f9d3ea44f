#include "sandbox/init/session_steps.h"

#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cancel.h"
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
    for (Resident resident = 0; resident < RESIDENT_COUNT; resident++) {
        if (steps->lodgers[resident].pid != pid)
            continue;
        steps->lodgers[resident].pid = 0;
        if (resident == steps->working)
            steps->ending.wait_status = wait_status;
        else
            steps->is_lost |= resident != RESIDENT_STEWARD;
    }
}

int steps_init(Steps *steps, const Slot *slot, SessionOrder limits, int children_fd, Error *err)
{
    *steps = (Steps){ .freezer = { slot, children_fd, note_exit, steps },
                      .watchdog = { .slot = slot },
                      .limits = limits,
                      .working = RESIDENT_COUNT };
    for (Resident resident = 0; resident < RESIDENT_COUNT; resident++)
        steps->lodgers[resident].gate_fd = -1;
    return isolation_init_ops(slot->mode)->open_session(&steps->proc_fd, err);
}

int steps_adopt(Steps *steps, Adoption adoption, int gate_fd, Error *err)
{
    fd_close(&steps->lodgers[adoption.resident].gate_fd);
    steps->lodgers[adoption.resident] = (Lodger){ adoption.pid, gate_fd };
    if (adoption.resident == RESIDENT_PYTHON)
        watchdog_discount(&steps->watchdog, adoption.pid);
    return watchdog_set_limits(adoption.pid, steps->limits.processes, steps->limits.file_bytes,
                               err);
}

/* A process can keep this from being done, and risks only its own session by that. */
static void rank(const Steps *steps, pid_t pid, const char *rank)
{
    AUTO_FREE char *path = alloc_printf("%d/oom_score_adj", pid);

    if (pid)
        file_write(steps->proc_fd, path, rank);
}

static void tell(const Lodger *lodger, char what)
{
    send(lodger->gate_fd, &what, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void keep_checkpoint(Steps *steps, pid_t pid)
{
    for (Resident resident = 0; resident < RESIDENT_COUNT; resident++)
        if (pid == steps->lodgers[resident].pid)
            return;
    if (pid > 1 && freezer_hold_one(&steps->freezer, pid)) {
        steps->checkpoint = pid;
        rank(steps, pid, OOM_LAST);
    }
}

typedef struct Listening {
    Steps *steps;
    int gate_fd; /* -1 once it has closed */
    Word *word;
    bool has_heard;
} Listening;

static bool has_spoken_or_died(void *context)
{
    Listening *listening = context;
    Steps *steps = listening->steps;
    Word heard = { 0 };
    ssize_t got = recv(listening->gate_fd, &heard, sizeof(heard), MSG_DONTWAIT);

    if (got == 0 || (got < 0 && errno != EAGAIN))
        listening->gate_fd = -1;
    if (heard.kind == listening->word->kind) {
        *listening->word = heard;
        return listening->has_heard = true;
    }
    freezer_reap(&steps->freezer);
    return !steps->lodgers[steps->working].pid;
}

/* Returns whether the working resident said such a word, or else leaves the cause in the ending. */
static bool await_word(Steps *steps, Word *word, short from_cloche, uint64_t patience_ms)
{
    const Lodger *lodger = &steps->lodgers[steps->working];
    Listening listening = { steps, lodger->gate_fd, word, false };
    Supervision supervision = { patience_ms,        from_cloche,        steps->freezer.children_fd,
                                &listening.gate_fd, has_spoken_or_died, &listening };

    if (lodger->pid)
        steps->ending.cause = supervise(&steps->watchdog, &supervision);
    return listening.has_heard;
}

/* Until there is a checkpoint, to stop the step would be to lose the session, so it has to wait. */
static bool await_readiness(Steps *steps, bool is_alone)
{
    const Lodger *lodger = &steps->lodgers[steps->working];
    Word ready = { WORD_READY, 0 };
    uint64_t budget = steps->limits.memory_bytes;

    freezer_reap(&steps->freezer);
    rank(steps, lodger->pid, OOM_FIRST);
    freezer_release(&steps->freezer, is_alone ? lodger->pid : 0);
    steps->watchdog.order = (StartOrder){ .memory_bytes = budget ? budget + MAX_LEEWAY_BYTES : 0 };
    tell(lodger, STEP_BEGIN);
    if (!await_word(steps, &ready, POLLRDHUP, STEP_READY_PATIENCE_MS))
        return false;
    keep_checkpoint(steps, ready.value);
    return true;
}

/* Returns whether the resident saw it through. */
static bool run(Steps *steps, const StartOrder *order)
{
    uint64_t latest_start_ms = clock_now_ms() + STEP_READY_GRACE_MS;
    Word done = { WORD_DONE, 0 };

    if (!await_readiness(steps, order->is_alone))
        return false;

    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    uint64_t late_ms = MIN(MAX(began_us / 1000, latest_start_ms) - latest_start_ms, order->wall_ms);
    watchdog_begin_step(&steps->watchdog, order);
    tell(&steps->lodgers[steps->working], STEP_PROCEED);

    bool is_done = await_word(steps, &done, POLLIN, order->wall_ms - late_ms);
    steps->ending.wall_us = clock_read_us(CLOCK_MONOTONIC) - began_us;
    if (is_done)
        steps->ending.wait_status = done.value & 0xFFFF;
    watchdog_end_step(&steps->watchdog, &steps->ending);
    return is_done;
}

/* Earlier steps' processes go too: one of them may be what is using up the limits. */
static int clear_away(Steps *steps, Error *err)
{
    pid_t spared[RESIDENT_COUNT];

    for (Resident resident = 0; resident < RESIDENT_COUNT; resident++)
        spared[resident] =
            resident == steps->working ? steps->checkpoint : steps->lodgers[resident].pid;
    if (steps->lodgers[steps->working].pid)
        kill(steps->lodgers[steps->working].pid, SIGKILL);
    if (freezer_hold_all(&steps->freezer, err) < 0)
        return error_return(err);

    freezer_kill(&steps->freezer, spared, RESIDENT_COUNT);
    if (freezer_hold_all(&steps->freezer, err) < 0)
        return error_return(err);
    freezer_reap(&steps->freezer);
    return 0;
}

/* A KILL may have crossed the ENDED. */
static int receive_verdict(bool *ret_undo, Error *err)
{
    while (cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1) == 0 &&
           message_peek(HELPER_SOCKET_FD) == MESSAGE_KILL)
        message_receive(HELPER_SOCKET_FD, MESSAGE_KILL, NULL, NULL, err);
    return message_receive(HELPER_SOCKET_FD, MESSAGE_SETTLE, ret_undo, NULL, err);
}

static Settlement settle(Steps *steps, bool is_undone)
{
    Lodger *lodger = &steps->lodgers[steps->working];
    Settlement settlement = { .fate = FATE_KEPT };

    if (steps->limits.memory_bytes)
        settlement.memory_bytes =
            watchdog_measure_session(&steps->watchdog, is_undone ? 0 : steps->checkpoint);
    if (is_undone) {
        lodger->pid =
            steps->checkpoint && freezer_holds_alive(steps->checkpoint) ? steps->checkpoint : 0;
        steps->is_lost |= !lodger->pid && steps->working != RESIDENT_STEWARD;
        settlement.fate = lodger->pid ? FATE_ROLLED_BACK : FATE_KEPT;
    } else if (steps->checkpoint) {
        kill(steps->checkpoint, SIGKILL);
    }
    rank(steps, lodger->pid, OOM_LAST);
    steps->checkpoint = 0;
    steps->working = RESIDENT_COUNT;

    settlement.fate = steps->is_lost ? FATE_LOST : settlement.fate;
    settlement.has_steward = steps->lodgers[RESIDENT_STEWARD].pid != 0;
    return settlement;
}

int steps_take(Steps *steps, const StartOrder *order, Error *err)
{
    const Lodger *lodger = &steps->lodgers[order->resident];
    bool is_condemned;

    steps->working = order->resident;
    steps->ending = (Ending){ .wait_status = W_EXITCODE(0, SIGKILL) };

    bool is_done = run(steps, order);
    if (is_done && freezer_hold_all(&steps->freezer, err) < 0)
        return error_return(err);

    bool is_ruined = !is_done || !lodger->pid;
    if (is_ruined && clear_away(steps, err) < 0)
        return error_return(err);

    /* What only Cloche can see, such as a worker that the kernel killed, may undo the step too. */
    if (message_send(HELPER_SOCKET_FD, MESSAGE_ENDED, &steps->ending, NULL, err) < 0 ||
        receive_verdict(&is_condemned, err) < 0)
        return error_return(err);
    if (is_condemned && !is_ruined && clear_away(steps, err) < 0)
        return error_return(err);

    steps->is_lost |= watchdog_is_far_over_disk(&steps->watchdog);
    Settlement settlement = settle(steps, is_ruined || is_condemned);
    return message_send(HELPER_SOCKET_FD, MESSAGE_SETTLED, &settlement, NULL, err);
}
