#include "sandbox/host/fast_exit.h"

#include <fcntl.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/procfs.h"

/* With more than this, a program is not left to wait for its sandbox to be taken down. */
#define MAX_LINGERING_BYTES MIB(48)

enum {
    TIMEOUT_US = 3000,
    TASK_IS_EXITING = 0x4, /* PF_EXITING: it will begin no system call, and is in none */
};

/*
 * A call that is still pending was so when the tasks were counted. Its caller is then the only one,
 * and nothing but SIGKILL can get it out.
 */
static bool is_only_task(const Sandbox *sandbox, const FastExit *fast_exit)
{
    uint64_t tasks;

    return sandbox->program.waits_killably && cgroup_read(&sandbox->cgroup, STAT_TASKS, &tasks) &&
           tasks == 1 && seccomp_notify_is_pending(sandbox->listener_fd, fast_exit->call_id);
}

static bool may_linger(const Cgroup *cgroup)
{
    uint64_t bytes;

    return cgroup_read(cgroup, STAT_PEAK_MEMORY_BYTES, &bytes) &&
           bytes <= cgroup->precharged_bytes + MAX_LINGERING_BYTES;
}

static bool is_exiting(int program_fd, const char *thread)
{
    AUTO_FREE char *path = alloc_printf("task/%s/stat", thread);
    AUTO(buffer_free) Buffer text = { 0 };

    file_read(program_fd, path, KIB(4), &text);
    return procfs_parse_stat(buffer_bytes(&text)).flags & TASK_IS_EXITING;
}

/*
 * A killed process gains no threads, so those that are listed were all there when the cgroup
 * counted. If they are as many as it counted, it held nothing else.
 */
static bool all_are_exiting(const Cgroup *cgroup, int program_fd)
{
    AUTO(strlist_free) StrList threads = { 0 };
    uint64_t tasks;

    /* Threads go quickly, but for the first, and the one that frees the memory. */
    if (!cgroup_read(cgroup, STAT_TASKS, &tasks) || tasks > 2)
        return false;
    if (tasks && (file_list(program_fd, "task", &threads) < 0 || threads.count != tasks))
        return false;
    for (size_t i = 0; i < threads.count; i++)
        if (!is_exiting(program_fd, threads.items[i]))
            return false;
    return true;
}

bool fast_exit_end_program(const Sandbox *sandbox, const FastExit *fast_exit)
{
    uint64_t deadline_us = clock_read_us(CLOCK_MONOTONIC) + TIMEOUT_US;
    struct pollfd init = { sandbox->init_socket_fd, POLLIN, 0 };

    /* Without these statistics, a run's figures are init's, and known only once it has reaped. */
    bool has_stats = sandbox->cgroup.has_all_stats && sandbox->mode->has_pid_namespace &&
                     sandbox->mode->has_mounts;
    if (has_stats && may_linger(&sandbox->cgroup) && is_only_task(sandbox, fast_exit))
        return true;

    /* Outside a PID namespace, the number may by now be any other process's. */
    AUTO_FREE char *name = alloc_printf("%d", sandbox->program.pid);
    AUTO_CLOSE int program_fd =
        !sandbox->mode->has_pid_namespace
            ? -1
            : openat(sandbox->fds[INIT_FD_PROC], name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (program_fd < 0 || process_signal(program_fd, SIGKILL) < 0) {
        message_send(sandbox->init_socket_fd, MESSAGE_KILL, NULL, NULL, &(Error){ 0 });
        return false;
    }

    /* The kernel has no event for the start of an exit. */
    while (has_stats && clock_read_us(CLOCK_MONOTONIC) < deadline_us &&
           ppoll(&init, 1, &(struct timespec){ .tv_nsec = 20000 }, NULL) == 0)
        if (all_are_exiting(&sandbox->cgroup, program_fd))
            return true;
    return false;
}
