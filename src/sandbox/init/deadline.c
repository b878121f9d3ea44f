#include "sandbox/init/deadline.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "sandbox/init/inmates.h"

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
        if (thread == deadline->order->pid)
            ms -= MIN(ms, deadline->earlier_wait_ms);
        longest_ms = MAX(longest_ms, ms);
    }
    return longest_ms;
}

static uint64_t longest_wait_ms(const Deadline *deadline)
{
    AUTO(strlist_free) StrList processes = { 0 };
    uint64_t longest_ms = 0;

    inmates_list(deadline->lot, &processes);
    for (size_t i = 0; i < processes.count; i++) {
        uint64_t ms = longest_wait_in(deadline, strtol(processes.items[i], NULL, 10));
        longest_ms = MAX(longest_ms, ms);
    }
    return longest_ms;
}

Deadline deadline_start(const Lot *lot, const StartOrder *order)
{
    uint64_t now_ms = clock_now_ms();

    return (Deadline){ lot, order, now_ms, order->is_patient ? waited_ms(order->pid) : 0,
                       now_ms + order->wall_ms + 1 };
}

bool deadline_has_passed(Deadline *deadline)
{
    uint64_t wall_ms = deadline->order->wall_ms;

    if (deadline->order->is_patient && clock_now_ms() >= deadline->end_ms) {
        uint64_t stretched_ms = wall_ms + longest_wait_ms(deadline);
        deadline->end_ms = deadline->began_ms + MIN(stretched_ms, wall_ms * MAX_STRETCH);
    }
    return clock_now_ms() >= deadline->end_ms;
}
