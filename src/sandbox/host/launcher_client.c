#include "sandbox/host/launcher_client.h"

#include <linux/sockios.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/install.h"
#include "base/lock.h"
#include "base/process.h"
#include "sandbox/host/host_limits.h"
#include "sandbox/layout.h"

enum {
    HELPER_TIMEOUT_SECONDS = 60,
    STALL_MS = 5000, /* with a request waiting, and none taken up */
    FAILED_EXIT_TIMEOUT_MS = 1000,
};

struct Launcher {
    StrList argv;
    const CgroupTree *cgroups;
    const IsolationMode *mode;
    RuntimeDir runtime_dir;
    pthread_mutex_t mutex;
    pid_t pid;
    int socket_fd;
    _Atomic bool has_failed;
    _Atomic uint64_t last_start_ms;
};

int launcher_socket_pair(int type, int *ret_ours, int *ret_theirs, Error *err)
{
    struct timeval timeout = { .tv_sec = HELPER_TIMEOUT_SECONDS };

    if (ipc_pair(type, ret_ours, ret_theirs, err) < 0)
        return error_return(err);
    setsockopt(*ret_ours, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(*ret_ours, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    return 0;
}

int launcher_explain(const Launcher *launcher, Error *err)
{
    if (launcher->mode->explain)
        launcher->mode->explain(err, launcher->argv.items[0]);
    return error_return(err);
}

/* One that is frozen, or waits for a disk, outlasts even SIGKILL and can't be reaped. */
static void reap(pid_t pid, int timeout_ms)
{
    AUTO_CLOSE int pidfd = process_open(pid);

    if (pidfd >= 0 && cancel_wait(CANCEL_NEVER, pidfd, timeout_ms) < 0) {
        process_signal(pidfd, SIGKILL);
        if (cancel_wait(CANCEL_NEVER, pidfd, timeout_ms) < 0)
            return;
    }
    process_wait(pid);
}

static void stop(Launcher *launcher)
{
    /* Or it would take Cloche for dead, and remove cgroups that other launchers still use. */
    if (launcher->socket_fd >= 0 &&
        message_send(launcher->socket_fd, MESSAGE_KILL, NULL, NULL, &(Error){ 0 }) == -ERROR_BUSY)
        kill(launcher->pid, SIGKILL);
    fd_close(&launcher->socket_fd);
    if (launcher->pid > 0)
        reap(launcher->pid,
             launcher->has_failed ? FAILED_EXIT_TIMEOUT_MS : HELPER_TIMEOUT_SECONDS * 1000);
    launcher->pid = 0;
}

static int start(Launcher *launcher, Error *err)
{
    AUTO_CLOSE int theirs = -1;

    if (launcher_socket_pair(SOCK_SEQPACKET, &launcher->socket_fd, &theirs, err) < 0 ||
        process_spawn(launcher->argv.items, (char *[]){ NULL }, theirs, HELPER_SOCKET_FD,
                      &launcher->pid, err) < 0)
        return error_return(err);

    fd_close(&theirs);
    if (message_receive(launcher->socket_fd, MESSAGE_READY, NULL, NULL, err) < 0) {
        stop(launcher);
        return launcher_explain(launcher, err);
    }
    return 0;
}

int launcher_new(const RootSpec *root, const CgroupTree *cgroups, const RuntimeDir *runtime_dir,
                 Launcher **ret_launcher, Error *err)
{
    if (host_check_kernel(err) < 0)
        return error_return(err);

    Launcher *launcher = alloc_zeroed(sizeof(*launcher));
    launcher->cgroups = cgroups;
    launcher->mode = isolation_mode(runtime_dir->mode);
    launcher->runtime_dir = *runtime_dir;
    strcpy(launcher->runtime_dir.files, SANDBOX_RUNTIME);
    if (launcher->mode->name_files_folder)
        launcher->mode->name_files_folder(&launcher->runtime_dir);
    launcher->socket_fd = -1;
    pthread_mutex_init(&launcher->mutex, NULL);

    strlist_adopt(&launcher->argv, alloc_printf("%s/" INSTALL_LAUNCHER, root->install_folder));
    strlist_add_pair(&launcher->argv, "install", root->install_folder);
    strlist_add_pairs(&launcher->argv, "expose", &root->exposed);
    strlist_add_pairs(&launcher->argv, "hide", &root->hidden);
    strlist_add_pairs(&launcher->argv, "mount", &root->mounts);
    strlist_add_pairs(&launcher->argv, "command", &root->commands);
    strlist_add_pair(&launcher->argv, "zygotes", root->is_cold ? "no" : NULL);
    strlist_add_pair(&launcher->argv, "isolation", isolation_name(runtime_dir->mode));
    strlist_add_pair(&launcher->argv, "files", launcher->runtime_dir.files);
    for (size_t i = 0; i < cgroups->count; i++)
        strlist_add_pair(&launcher->argv, "cgroup", cgroups->hierarchies[i].path);

    if (start(launcher, err) < 0) {
        launcher_free(launcher);
        return error_return(err);
    }
    *ret_launcher = launcher;
    return 0;
}

void launcher_free(Launcher *launcher)
{
    if (!launcher)
        return;
    stop(launcher);
    strlist_free(&launcher->argv);
    pthread_mutex_destroy(&launcher->mutex);
    free(launcher);
}

const CgroupTree *launcher_cgroups(const Launcher *launcher)
{
    return launcher->cgroups;
}

const RuntimeDir *launcher_runtime_dir(const Launcher *launcher)
{
    return &launcher->runtime_dir;
}

bool launcher_is_alive(Launcher *launcher)
{
    LOCK_GUARD(&launcher->mutex);

    /* It never speaks after READY, so anything to read is its hanging up. */
    return launcher->socket_fd >= 0 &&
           poll(&(struct pollfd){ .fd = launcher->socket_fd, .events = POLLIN }, 1, 0) == 0;
}

void launcher_mark_failed(Launcher *launcher)
{
    launcher->has_failed = true;
}

bool launcher_has_failed(const Launcher *launcher)
{
    return launcher->has_failed;
}

static bool has_unread_messages(int socket_fd)
{
    int bytes;

    return ioctl(socket_fd, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

/*
 * Under load a request may wait long for its turn, but others are then being taken up. A new
 * launcher gets the whole timeout, since another would do no better.
 */
int launcher_await_start(Launcher *launcher, int socket_fd, const Cancel *cancel, Error *err)
{
    uint64_t deadline_ms = clock_now_ms() + HELPER_TIMEOUT_SECONDS * UINT64_C(1000);
    int status;

    while ((status = cancel_wait(cancel, socket_fd, STALL_MS)) == -ERROR_TIMEOUT &&
           has_unread_messages(socket_fd)) {
        uint64_t last_ms = launcher->last_start_ms;

        if (clock_now_ms() >= (last_ms ? MIN(last_ms + STALL_MS, deadline_ms) : deadline_ms)) {
            launcher_mark_failed(launcher);
            return error_set(err, ERROR_TIMEOUT, "the launcher or a zygote is stuck");
        }
    }
    if (status == -ERROR_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    launcher->last_start_ms = clock_now_ms();
    return 0;
}

int launcher_start_init(Launcher *launcher, bool for_zygote, int init_fd, Error *err)
{
    LOCK_GUARD(&launcher->mutex);
    int has_lost_files =
        launcher->mode->recover ? launcher->mode->recover(&launcher->runtime_dir, err) : 0;

    if (has_lost_files < 0)
        return error_wrap(err, "replace the launcher");
    if (launcher->socket_fd >= 0 && !has_lost_files) {
        int status = message_send(launcher->socket_fd, MESSAGE_BUILD, &for_zygote, &init_fd, err);
        if (status != -ERROR_HUNG_UP)
            return status;
    }
    stop(launcher);
    if (start(launcher, err) < 0)
        return error_wrap(err, "replace the launcher");
    return message_send(launcher->socket_fd, MESSAGE_BUILD, &for_zygote, &init_fd, err);
}
