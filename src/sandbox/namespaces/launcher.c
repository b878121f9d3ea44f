/*
 * The launcher, with namespaces.
 *
 * It is two processes. The inner one is PID 1 of a namespace that holds every sandbox and zygote:
 * it exits when Cloche's end of the socket closes, for whatever reason, and the kernel then kills
 * them all. The outer one waits for that.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/process.h"
#include "sandbox/confine/capability.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"
#include "sandbox/namespaces/idmap.h"
#include "sandbox/namespaces/rootfs.h"

#define INIT_CAPABILITIES                                                                          \
    (CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_NET_ADMIN) | CAPABILITY(CAP_NET_BIND_SERVICE) |    \
     CAPABILITY(CAP_SETPCAP) | CAPABILITY(CAP_SYS_PTRACE))

typedef struct InitChild {
    uid_t id;
    bool for_zygote;
    int socket_fd;
} InitChild;

static int exec_init(const InitChild *child, Error *err)
{
    if (!child->for_zygote && idmap_map_sandbox(child->id, err) < 0)
        return error_return(err);
    if (capability_keep_across_exec(INIT_CAPABILITIES, err) < 0)
        return error_return(err);
    if (dup2(child->socket_fd, HELPER_SOCKET_FD) >= 0)
        execve(SANDBOX_RUNTIME RUNTIME_INIT, (char *[]){ "cloche-init", NULL }, (char *[]){ NULL });
    return error_errno(err, "start the sandbox's init");
}

static int become_init(void *child)
{
    Error err;

    exec_init(child, &err);
    return message_send_failure(((InitChild *)child)->socket_fd, &err);
}

/*
 * The child shares the launcher's memory until it executes init, as after vfork(). Init makes the
 * other namespaces itself, so that several sandboxes can be built at once.
 */
static void build(InitChild child)
{
    int namespaces = child.for_zygote ? 0 : CLONE_NEWUSER | CLONE_NEWPID;
    _Alignas(16) char stack[65536];
    Error err;

    if (clone(become_init, stack + sizeof(stack), namespaces | CLONE_VM | CLONE_VFORK | SIGCHLD,
              &child) < 0) {
        error_format(&err, ERROR_FAILED, errno, "make the run's user and PID namespaces");
        message_send_failure(child.socket_fd, &err);
    }
}

static int prepare(const RootSpec *root, uid_t id, int outer_fd, Error *err)
{
    struct rlimit processes;

    if (message_receive(outer_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);
    if (rootfs_build(root, err) < 0)
        return error_wrap(err, "build the sandbox's root");
    if (idmap_assume(id, err) < 0)
        return error_return(err);

    /* After the change of user, which would clear it. Sending finds an earlier death. */
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (message_send(outer_fd, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);

    /* Should the whole host run short, the kernel picks the largest sandbox before the service. */
    file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500");

    /* This becomes the bound on all sandboxes together. */
    if (getrlimit(RLIMIT_NPROC, &processes) == 0) {
        processes.rlim_cur = processes.rlim_max;
        setrlimit(RLIMIT_NPROC, &processes);
    }

    /* Nothing forked from here may hold Cloche's own stderr, which is perhaps a terminal. */
    if (dup2(STDIN_FILENO, STDERR_FILENO) < 0)
        return error_errno(err, "close stderr");
    signal(SIGCHLD, SIG_IGN);
    return message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, err);
}

/* The inner process. It succeeds only when Cloche is gone. */
static int serve(const RootSpec *root, uid_t id, int outer_fd)
{
    Error err;

    if (prepare(root, id, outer_fd, &err) < 0) {
        message_send_failure(HELPER_SOCKET_FD, &err);
        return err.kind == ERROR_HUNG_UP ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    close(outer_fd);

    for (;;) {
        AUTO_CLOSE int socket_fd = -1;
        bool for_zygote;

        if (message_receive(HELPER_SOCKET_FD, MESSAGE_BUILD, &for_zygote, &socket_fd, &err) < 0)
            return err.kind == ERROR_HUNG_UP ? EXIT_SUCCESS : EXIT_FAILURE;
        build((InitChild){ id, for_zygote, socket_fd });
    }
}

static int start_inner(const RootSpec *root, pid_t *ret_pid, int *ret_fd, Error *err)
{
    AUTO_CLOSE int inner_fd = -1;
    uid_t id;

    if (idmap_choose(&id, err) < 0 || ipc_pair(SOCK_SEQPACKET, ret_fd, &inner_fd, err) < 0)
        return error_return(err);

    *ret_pid = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | SIGCHLD, NULL,
                              NULL, NULL, NULL);
    if (*ret_pid < 0)
        return error_errno(err, "make a user namespace");
    if (*ret_pid == 0) {
        close(*ret_fd);
        _exit(serve(root, id, inner_fd));
    }
    if (idmap_map_launcher(id, *ret_pid, err) < 0)
        return error_return(err);
    return message_send(*ret_fd, MESSAGE_READY, NULL, NULL, err);
}

/* The outer process. Returns whether Cloche is gone. */
static bool supervise_inner(const RootSpec *root, const char *files)
{
    AUTO_CLOSE int inner_fd = -1;
    pid_t pid = 0;
    Error err;

    (void)files;
    if (start_inner(root, &pid, &inner_fd, &err) < 0) {
        message_send_failure(HELPER_SOCKET_FD, &err);
        return false;
    }
    close(HELPER_SOCKET_FD);

    /* A service manager signals every process at once, and Cloche then wants to drain. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    return process_wait(pid) == 0;
}

const LauncherOps namespaces_launcher_ops = { supervise_inner };
