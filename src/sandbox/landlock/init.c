/* Init without namespaces. It has a slot instead, which it empties and removes itself. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/landlock/dirs.h"
#include "sandbox/landlock/disk_usage.h"
#include "sandbox/landlock/loopback.h"
#include "sandbox/landlock/rules.h"

/* Any exit code but 0 tells the launcher that a slot may have been left. */
static int leave(const Slot *slot, int code)
{
    if (!slot->id)
        return code;
    shutdown(HELPER_SOCKET_FD, SHUT_RDWR);
    slot_leave(slot);
    return EXIT_SUCCESS;
}

/* Returns 0 in the child. The slot is cleared when the zygote, Cloche or the launcher has gone. */
static int fork_zygote(const Slot *slot, Error *err)
{
    pid_t zygote = fork();

    if (zygote == 0)
        return 0;

    AUTO_CLOSE int zygote_fd = zygote < 0 ? -1 : process_open(zygote);
    AUTO_CLOSE int launcher_fd = process_open(getppid());
    struct pollfd fds[] = { { zygote_fd, POLLIN, 0 },
                            { launcher_fd, POLLIN, 0 },
                            { HELPER_SOCKET_FD, POLLRDHUP, 0 } };
    if (zygote_fd < 0 || launcher_fd < 0 || poll(fds, ARRAY_SIZE(fds), -1) < 0)
        return error_errno(err, "start the zygote");
    _exit(leave(slot, EXIT_SUCCESS));
}

static int claim(const InitSpec *spec, Slot *slot, Error *err)
{
    /* A service manager signals every process at once, and the slot would be left behind. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_BLOCK, &blocked, NULL);

    /* The orphans of a zygote are inits, which are for the launcher to adopt. */
    if (prctl(PR_SET_CHILD_SUBREAPER, !spec->for_zygote, 0, 0, 0) < 0)
        return error_errno(err, "set up init");
    if (slot_claim(&spec->runtime_dir, slot, err) < 0)
        return error_return(err);
    return spec->for_zygote ? fork_zygote(slot, err) : 0;
}

/* Its forks need the capabilities, to make slots of their own. */
static int confine_zygote(const InitSpec *spec, const Slot *slot, Error *err)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (slot_join(slot->id, err) < 0 || capability_keep_across_exec(SLOT_CAPABILITIES, err) < 0 ||
        capability_gain_no_more(err) < 0)
        return error_return(err);
    return rules_confine_zygote(landlock_abi(), &spec->runtime_dir, err);
}

static int open_session(int *ret_proc_fd, Error *err)
{
    *ret_proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *ret_proc_fd < 0 ? error_errno(err, "open /proc") : 0;
}

static int bind_in(const char *source, const char *target, Error *err)
{
    return link(source, target) < 0 ? error_errno(err, "make %s", target) : 0;
}

static bool unbind(const Slot *slot, const char *target)
{
    struct stat st;

    return lstat(target, &st) == 0 && st.st_uid != slot->id && unlink(target) == 0;
}

static int listen_for_proxy(const Slot *slot, int *ret_listener_fd, Error *err)
{
    AUTO_CLOSE int folder_fd = loopback_open(slot->path.text);

    *ret_listener_fd =
        folder_fd < 0 ? -1 : loopback_bind(folder_fd, loopback_proxy_address(), true);
    if (*ret_listener_fd < 0 || listen(*ret_listener_fd, SOMAXCONN) < 0)
        return error_errno(err, "listen for the proxy");
    return 0;
}

const InitOps landlock_init_ops = {
    .claim = claim,
    .leave = leave,
    .build = dirs_make,
    .confine_zygote = confine_zygote,
    .open_session = open_session,
    .bind_in = bind_in,
    .unbind = unbind,
    .make_folder = dirs_make_shared,
    .listen_for_proxy = listen_for_proxy,
    .measure_disk = disk_usage_measure,
    .kill_all = slot_kill_all,
    /* To measure the slot, and to remove it. */
    .capabilities = CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER),
};
