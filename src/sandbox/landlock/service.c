/* Isolation without namespaces, as the service sees it. docs/isolation.md has its promises. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/id.h"
#include "sandbox/landlock/process_files.h"
#include "sandbox/landlock/requirements.h"
#include "sandbox/landlock/runtime_dir.h"
#include "sandbox/landlock/socket_broker.h"
#include "sandbox/layout.h"

static void name_files_folder(RuntimeDir *runtime_dir)
{
    snprintf(runtime_dir->files, sizeof(runtime_dir->files), "%s/" RUNTIME_FILES_PREFIX "%.*s",
             runtime_dir->folder, RUNTIME_FILES_DIGITS, id_new().text);
}

/* Someone may have emptied /tmp. */
static int recover(const RuntimeDir *runtime_dir, Error *err)
{
    if (access(runtime_dir->files, F_OK) == 0)
        return 0;
    return runtime_dir_make(runtime_dir->folder, &(RuntimeDir){ 0 }, err) < 0 ? error_return(err)
                                                                              : 1;
}

/* A container's root may not trace another user, but that user may open the file. */
static bool read_memory(pid_t thread, uint64_t from, void *to, size_t size)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/mem", thread);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && pread(fd, to, size, (off_t)from) == (ssize_t)size;
}

static int answer(const StoppedCall *call)
{
    if (call->notif.data.nr != SYS_openat2)
        return socket_broker_answer(call);

    AUTO_CLOSE int fd = process_files_open(call);
    return fd < 0 ? fd : seccomp_notify_hand_over(call, fd, -1, true);
}

static char *describe(const RuntimeDir *runtime_dir)
{
    return alloc_printf("user ids %u-%u, and folders in %s", runtime_dir->first_id,
                        runtime_dir->first_id + 2 * runtime_dir->slot_count - 1,
                        runtime_dir->folder);
}

const IsolationMode landlock_mode = {
    .preload = RUNTIME_REDIRECT,
    .max_ptrace_scope = 1, /* init has no capability to trace with */
    .set_up = requirements_check,
    .name_files_folder = name_files_folder,
    .recover = recover,
    .find_barrier = runtime_dir_find_barrier,
    .read_memory = read_memory,
    .socket_kind = socket_broker_kind,
    .answer = answer,
    .connect_to_proxy = socket_broker_connect_to_proxy,
    .topic = "runs",
    .describe = describe,
    .if_it_works = "landlock works here",
    .how_to_choose = "add --isolation landlock",
};
