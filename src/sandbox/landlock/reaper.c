/*
 * The launcher, where there are no namespaces. An init clears its own slot away. The reaper is
 * there for one that is killed or stopped first, which leaves a program with nothing to watch it.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/landlock/empty_network.h"
#include "sandbox/landlock/shared_root.h"
#include "sandbox/landlock/slot.h"
#include "sandbox/layout.h"

enum { POLL_PERIOD_MS = 20 };

static int prepare(const RootSpec *spec, const char *files, int *ret_lock_fd, int *ret_children_fd,
                   Error *err)
{
    uint32_t capabilities = SLOT_CAPABILITIES | CAPABILITY(CAP_KILL);
    sigset_t signals;

    umask(022);
    if (empty_network_enter_if_allowed(capabilities, err) < 0 ||
        capability_keep(capabilities, err) < 0 ||
        shared_root_build(spec, files, ret_lock_fd, err) < 0)
        return error_return(err);

    /* A service manager signals every process at once, and Cloche then wants to drain. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *ret_children_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

    /* The inits that zygotes start are orphans, and so become this process's children too. */
    if (*ret_children_fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0 || chdir("/") < 0 ||
        dup2(STDIN_FILENO, STDERR_FILENO) < 0)
        return error_errno(err, "set up the launcher");
    file_write(AT_FDCWD, "/proc/self/oom_score_adj", "500");
    return 0;
}

static int start_init(const char *files, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s" RUNTIME_INIT, files);
    AUTO_CLOSE int socket_fd = -1;
    pid_t pid;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_BUILD, NULL, &socket_fd, err) < 0)
        return error_return(err);
    if (process_spawn((char *[]){ path, NULL }, (char *[]){ NULL }, socket_fd, HELPER_SOCKET_FD,
                      &pid, err) < 0)
        message_send_failure(socket_fd, err);
    return 0;
}

/* Returns whether it has any child left. */
static bool reap(const char *runtime_dir, int children_fd)
{
    struct signalfd_siginfo ignored;
    bool has_failed = false;
    int status;
    pid_t pid;

    TEMP_FAILURE_RETRY(read(children_fd, &ignored, sizeof(ignored)));
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (WIFSTOPPED(status))
            kill(pid, SIGKILL);
        has_failed |= status != 0;
    }
    if (has_failed)
        slot_sweep(runtime_dir);
    return pid == 0;
}

/* Not every kernel lists a process's children, but each tells whether one could be waited for. */
static void kill_children(void)
{
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, "/proc", &names);
    for (size_t i = 0; i < names.count; i++) {
        pid_t pid = (pid_t)strtol(names.items[i], NULL, 10);
        if (pid > 0 &&
            waitid(P_PID, (id_t)pid, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
            kill(pid, SIGKILL);
    }
}

static void serve_requests(const char *files, const char *runtime_dir, int children_fd, Error *err)
{
    struct pollfd fds[] = { { HELPER_SOCKET_FD, POLLIN, 0 }, { children_fd, POLLIN, 0 } };

    do {
        poll(fds, ARRAY_SIZE(fds), -1);
        reap(runtime_dir, children_fd);
    } while (!fds[0].revents || start_init(files, err) == 0);

    do {
        kill_children();
    } while (reap(runtime_dir, children_fd) && poll(&fds[1], 1, POLL_PERIOD_MS) >= 0);
}

static bool serve(const RootSpec *spec, const char *files)
{
    AUTO_FREE char *runtime_dir = path_parent(files);
    AUTO_CLOSE int children_fd = -1;
    int lock_fd = -1;
    Error err;

    slot_sweep(runtime_dir);
    if (prepare(spec, files, &lock_fd, &children_fd, &err) < 0)
        message_send_failure(HELPER_SOCKET_FD, &err);
    else if (message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, &err) == 0)
        serve_requests(files, runtime_dir, children_fd, &err);
    fd_close(&lock_fd);
    slot_sweep(runtime_dir);
    return err.kind == ERROR_HUNG_UP;
}

const LauncherOps landlock_launcher_ops = { serve };
