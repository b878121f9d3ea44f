/* Isolation without namespaces, as the service sees it. docs/isolation.md has its promises. */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/id.h"
#include "sandbox/landlock/requirements.h"
#include "sandbox/landlock/runtime_dir.h"
#include "sandbox/landlock/socket_broker.h"
#include "sandbox/layout.h"

static void name_own_folder(Yard *yard)
{
    snprintf(yard->own, sizeof(yard->own), "%s/" YARD_OWN_PREFIX "%.*s", yard->folder,
             YARD_OWN_DIGITS, id_new().text);
}

/* Someone may have emptied /tmp. */
static int recover(const Yard *yard, Error *err)
{
    if (access(yard->own, F_OK) == 0)
        return 0;
    return yard_make_folder(yard->folder, &(Yard){ 0 }, err) < 0 ? error_return(err) : 1;
}

/* A container's root may not trace another user, but that user may open the file. */
static bool read_memory(pid_t thread, uint64_t from, void *to, size_t size)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/mem", thread);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && pread(fd, to, size, (off_t)from) == (ssize_t)size;
}

static char *describe(const Yard *yard)
{
    return alloc_printf("user ids %u-%u, and folders in %s", yard->first_id,
                        yard->first_id + 2 * yard->lot_count - 1, yard->folder);
}

const IsolationMode landlock_mode = {
    .preload = OWN_DETOURS,
    .max_ptrace_scope = 1, /* init has no capability to trace with */
    .set_up = requirements_check,
    .name_own_folder = name_own_folder,
    .recover = recover,
    .find_barrier = yard_find_barrier,
    .read_memory = read_memory,
    .is_datagram = switchboard_is_datagram,
    .answer = switchboard_answer,
    .topic = "runs",
    .describe = describe,
    .if_it_works = "landlock works here",
    .how_to_choose = "add --isolation landlock, which has no network gate and no loopback",
};
