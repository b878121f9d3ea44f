/*
 * cloche-vmm: see sandbox/vmm.h. The monitor is PID 1 of namespaces that have no network and no
 * other process, with no privilege. Its root is read-only and holds only what its guest may see, so
 * a guest that breaks into the monitor finds no more files than it had.
 */
#include "sandbox/vmm.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cancel.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/confine/capability.h"
#include "sandbox/launcher/root_contents.h"
#include "sandbox/layout.h"
#include "sandbox/mount.h"
#include "sandbox/namespaces/idmap.h"
#include "sandbox/namespaces/rootfs.h"
#include "sandbox/protocol.h"

#define NAMESPACES                                                                                 \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

typedef struct Monitor {
    RootSpec root;
    const char *device; /* or NULL */
    char **argv;
    IpcFds fds;
    uid_t id;
} Monitor;

static bool parse_arguments(char **words, Monitor *monitor)
{
    for (; words[0] && words[1] && !monitor->argv; words += 2) {
        if (strcmp(words[0], "expose") == 0)
            strlist_add(&monitor->root.exposed, words[1]);
        else if (strcmp(words[0], "hide") == 0)
            strlist_add(&monitor->root.hidden, words[1]);
        else if (strcmp(words[0], "mount") == 0)
            strlist_add(&monitor->root.mounts, words[1]);
        else if (strcmp(words[0], "device") == 0)
            monitor->device = words[1];
        else if (strcmp(words[0], "--") == 0)
            monitor->argv = words + 1;
        else
            return false;
    }
    return monitor->argv != NULL;
}

static int add_device(const char *path, Error *err)
{
    AUTO_FREE char *on_host = alloc_printf(HOST "%s", path);

    return root_make(path, false, err) < 0 ? error_return(err) : mount_bind(on_host, path, err);
}

static int add_copy(int from_fd, const char *path, Error *err)
{
    AUTO_CLOSE int fd = file_create(AT_FDCWD, path, 0444);

    return fd < 0 || file_copy_fd(from_fd, fd) < 0 ? error_errno(err, "write %s", path) : 0;
}

static int add_own_files(void *context, Error *err)
{
    const Monitor *monitor = context;

    if (add_copy(monitor->fds.items[VMM_FD_KERNEL], VMM_KERNEL, err) < 0 ||
        add_copy(monitor->fds.items[VMM_FD_INITRAMFS], VMM_INITRAMFS, err) < 0 ||
        add_device("/dev/null", err) < 0 ||
        (monitor->device && add_device(monitor->device, err) < 0))
        return error_return(err);
    return root_make(SANDBOX_MOUNTS, true, err);
}

/* Root's monitor becomes nobody, who may open the device only as a member of its group. */
static int drop_privileges(const Monitor *monitor, Error *err)
{
    struct stat st;

    if (idmap_assume(monitor->id, err) < 0)
        return error_return(err);
    if (monitor->id == NOBODY_ID) {
        if (capability_keep(CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_SETPCAP), err) < 0)
            return error_return(err);
        if (monitor->device && stat(monitor->device, &st) == 0 && st.st_gid != 0 &&
            setgroups(1, &st.st_gid) < 0)
            return error_errno(err, "join the group of %s", monitor->device);
    }
    return capability_drop_for_good(err);
}

static int become_monitor(Monitor *monitor, int outer_fd, Error *err)
{
    if (message_receive(outer_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);
    if (rootfs_build_bare(&monitor->root, add_own_files, monitor, err) < 0)
        return error_wrap(err, "build the monitor's root");
    if (drop_privileges(monitor, err) < 0)
        return error_return(err);

    /* After the change of user, which would clear it. Sending finds an earlier death. */
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (message_send(outer_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);

    close(HELPER_SOCKET_FD);
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0 &&
        dup2(monitor->fds.items[VMM_FD_LINK], VMM_LINK_FD) >= 0 &&
        dup2(STDERR_FILENO, VMM_CONSOLE_FD) >= 0)
        execve(monitor->argv[0], monitor->argv, (char *[]){ NULL });
    return error_errno(err, "start %s", monitor->argv[0]);
}

static int fail(const Error *err)
{
    fprintf(stderr, "%s\n", err->message);
    return EXIT_FAILURE;
}

static int supervise(Monitor *monitor, Error *err)
{
    AUTO_CLOSE int inner_fd = -1;
    AUTO_CLOSE int outer_fd = -1;

    if (idmap_choose(&monitor->id, err) < 0 ||
        ipc_pair(SOCK_SEQPACKET, &inner_fd, &outer_fd, err) < 0)
        return error_return(err);

    pid_t pid = (pid_t)syscall(SYS_clone, NAMESPACES | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid < 0)
        return error_errno(err, "make a user namespace, in which to confine the monitor");
    if (pid == 0) {
        fd_close(&inner_fd);
        become_monitor(monitor, outer_fd, err);
        _exit(fail(err));
    }

    message_close_fds(monitor->fds.items, monitor->fds.count);
    AUTO_CLOSE int pidfd = process_open(pid);
    if (pidfd < 0)
        return error_errno(err, "watch the monitor");
    if (idmap_map_monitor(monitor->id, pid, err) < 0 ||
        message_send(inner_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);

    cancel_wait(&(Cancel){ HELPER_SOCKET_FD, -1 }, pidfd, -1);
    process_signal(pidfd, SIGKILL);
    process_wait(pid);
    return 0;
}

int main(int argc, char **argv)
{
    Monitor monitor = { 0 };
    char nothing;
    Error err;

    if (argc < 1 || !parse_arguments(argv + 1, &monitor) ||
        syscall(SYS_close_range, HELPER_SOCKET_FD + 1, ~0U, 0) < 0 ||
        ipc_receive(HELPER_SOCKET_FD, &nothing, 1, 0, &monitor.fds) != 1 ||
        monitor.fds.count != VMM_FD_COUNT ||
        dup2(monitor.fds.items[VMM_FD_CONSOLE], STDERR_FILENO) < 0) {
        fputs("cloche-vmm is started by cloche, not by hand\n", stderr);
        return EXIT_FAILURE;
    }

    /* Should the whole host run short, the kernel picks a guest before the service. */
    file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500");

    /* A service manager signals every process at once, and Cloche then wants to drain. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return supervise(&monitor, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
