#include "sandbox/init/supervise.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "sandbox/init/procs.h"

typedef struct Deadline {
    const Watchdog *watchdog;
    uint64_t wall_ms;
    uint64_t began_ms;
    uint64_t earlier_wait_ms; /* of a warm program, before its run */
    uint64_t end_ms;          /* the earliest that it can be */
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

ExitReason supervise(Watchdog *watchdog, const Supervision *supervision)
{
    const StartRequest *request = &watchdog->request;
    uint64_t now_ms = clock_now_ms();
    Deadline deadline = { watchdog, supervision->wall_ms, now_ms,
                          request->excludes_runqueue_wait ? waited_ms(request->pid) : 0,
                          now_ms + supervision->wall_ms + 1 };
    uint64_t check_ms = watchdog_next_check_ms(request);
    ExitReason cause = EXITED_BY_ITSELF;

    while (cause == EXITED_BY_ITSELF) {
        struct pollfd fds[] = { { HELPER_SOCKET_FD, supervision->from_cloche, 0 },
                                { supervision->children_fd, POLLIN, 0 },
                                { supervision->exec_pipe_fd ? *supervision->exec_pipe_fd : -1,
                                  POLLIN, 0 } };

        poll(fds, ARRAY_SIZE(fds), clock_left_ms(MIN(deadline.end_ms, check_ms)));
        if (supervision->is_over(supervision->context))
            break;
        if (fds[0].revents) {
            cause = KILLED_FOR_CANCEL;
        } else if (has_passed(&deadline)) {
            cause = KILLED_FOR_WALL_TIME;
        } else if (clock_now_ms() >= check_ms) {
            cause = watchdog_check(watchdog);
            check_ms = watchdog_next_check_ms(request);
        }
    }
    return cause;
}
