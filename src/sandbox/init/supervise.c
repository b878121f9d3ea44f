#include "sandbox/init/supervise.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "sandbox/init/procs.h"

enum {
    FREEZE_AFTER_MS = 20, /* most tools answer sooner, and freezing would double their time */
    WAITING_PERIOD_MS = 250,
};

typedef struct Deadline {
    Watchdog *watchdog;
    uint64_t wall_ms;
    uint64_t began_ms;
    uint64_t earlier_wait_ms;  /* of a warm program, before its run */
    uint64_t end_ms;           /* the earliest that it can be */
    uint64_t waiting_since_us; /* for its tools; or 0 */
} Deadline;

/* How long it has been ready to run with no core to run on. A kernel may not keep that count. */
static uint64_t waited_ms(long thread)
{
    AUTO(buffer_free) Buffer text = procfs_read(thread, "schedstat");
    Bytes rest = buffer_bytes(&text);

    return bytes_seek(&rest, " ") ? strtoull(rest.data, NULL, 10) / 1000000 : 0;
}

static uint64_t longest_wait_in(const Deadline *deadline, long process)
{
    AUTO_FREE char *folder = alloc_printf("/proc/%ld/task", process);
    AUTO(strlist_free) StrList threads = { 0 };
    uint64_t longest_ms = 0;

    file_list(AT_FDCWD, folder, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        long thread = strtol(threads.items[i], NULL, 10);
        uint64_t ms = waited_ms(thread);
        if (thread == deadline->watchdog->request.pid)
            ms -= MIN(ms, deadline->earlier_wait_ms);
        longest_ms = MAX(longest_ms, ms);
    }
    return longest_ms;
}

static uint64_t longest_wait_ms(const Deadline *deadline)
{
    AUTO(strlist_free) StrList processes = { 0 };
    uint64_t longest_ms = 0;

    procs_list(deadline->watchdog->slot, &processes);
    for (size_t i = 0; i < processes.count; i++) {
        uint64_t ms = longest_wait_in(deadline, strtol(processes.items[i], NULL, 10));
        longest_ms = MAX(longest_ms, ms);
    }
    return longest_ms;
}

/* With excludes_runqueue_wait, this may put it off instead. */
static bool has_passed(Deadline *deadline)
{
    uint64_t wall_ms = deadline->wall_ms;

    if (deadline->watchdog->request.excludes_runqueue_wait && clock_now_ms() >= deadline->end_ms) {
        uint64_t stretched_ms = wall_ms + longest_wait_ms(deadline);
        deadline->end_ms = deadline->began_ms + MIN(stretched_ms, wall_ms * MAX_STRETCH);
    }
    return clock_now_ms() >= deadline->end_ms;
}

/* The clock goes on from where it stood. */
static void end_waiting(Deadline *deadline, Supervision *supervision)
{
    uint64_t earlier_ms = supervision->waited_us / 1000;

    if (deadline->waiting_since_us)
        supervision->waited_us += clock_read_us(CLOCK_MONOTONIC) - deadline->waiting_since_us;
    deadline->began_ms += supervision->waited_us / 1000 - earlier_ms;
    deadline->end_ms += supervision->waited_us / 1000 - earlier_ms;
}

/* Returns whether that was what Cloche had to say. */
static bool receive_waiting(Deadline *deadline, Supervision *supervision)
{
    uint64_t now_us = clock_read_us(CLOCK_MONOTONIC);
    Waiting waiting;

    if (message_peek(HELPER_SOCKET_FD) != MESSAGE_WAITING ||
        message_receive(HELPER_SOCKET_FD, MESSAGE_WAITING, &waiting, NULL, &(Error){ 0 }) < 0)
        return false;
    if (waiting == WAITING_ENDS)
        end_waiting(deadline, supervision);
    deadline->waiting_since_us = waiting == WAITING_BEGINS ? now_us : 0;
    return true;
}

/* With only its CPU time to watch, a program that waits is looked at less often. */
static uint64_t next_check_ms(const Deadline *deadline)
{
    const StartRequest *request = &deadline->watchdog->request;

    if (deadline->waiting_since_us && !request->memory_bytes && !request->file_bytes)
        return clock_now_ms() + WAITING_PERIOD_MS;
    return watchdog_next_check_ms(request);
}

/* When a program that is left alone is to be frozen, or to be ended. */
static uint64_t next_action_ms(const Deadline *deadline)
{
    if (!deadline->waiting_since_us)
        return deadline->end_ms;
    return deadline->watchdog->request.freezes_while_waiting
               ? deadline->waiting_since_us / 1000 + FREEZE_AFTER_MS
               : UINT64_MAX;
}

/* Nothing that is frozen needs watching. If that fails, it is watched as before. */
static void freeze(Deadline *deadline, Freezer *freezer)
{
    if (freezer_freeze_all(freezer, &(Error){ 0 }) == 0)
        cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1);
    else
        deadline->watchdog->request.freezes_while_waiting = false;
    freezer_release(freezer, 0);
}

ExitReason supervise(Watchdog *watchdog, Supervision *supervision)
{
    const StartRequest *request = &watchdog->request;
    uint64_t now_ms = clock_now_ms();
    Deadline deadline = { watchdog, supervision->wall_ms, now_ms,
                          request->excludes_runqueue_wait ? waited_ms(request->pid) : 0,
                          .end_ms = now_ms + supervision->wall_ms + 1 };
    uint64_t check_ms = watchdog_next_check_ms(request);
    ExitReason cause = EXITED_BY_ITSELF;

    while (cause == EXITED_BY_ITSELF) {
        struct pollfd fds[] = { { HELPER_SOCKET_FD, supervision->from_cloche, 0 },
                                { supervision->freezer->children_fd, POLLIN, 0 },
                                { supervision->exec_pipe_fd ? *supervision->exec_pipe_fd : -1,
                                  POLLIN, 0 } };

        poll(fds, ARRAY_SIZE(fds), clock_left_ms(MIN(next_action_ms(&deadline), check_ms)));
        if (supervision->is_over(supervision->context))
            break;
        if (fds[0].revents && !receive_waiting(&deadline, supervision)) {
            cause = KILLED_FOR_CANCEL;
        } else if (!deadline.waiting_since_us && has_passed(&deadline)) {
            cause = KILLED_FOR_WALL_TIME;
        } else if (clock_now_ms() >= check_ms) {
            cause = watchdog_check(watchdog);
            check_ms = next_check_ms(&deadline);
        } else if (deadline.waiting_since_us && clock_now_ms() >= next_action_ms(&deadline)) {
            freeze(&deadline, supervision->freezer);
        }
    }
    end_waiting(&deadline, supervision);
    return cause;
}
