#include "sandbox/jail/jail.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "sandbox/jail/capability.h"
#include "sandbox/jail/landlock.h"
#include "sandbox/jail/seccomp.h"
#include "sandbox/landlock/slot.h"
#include "sandbox/layout.h"
#include "sandbox/message.h"

static const struct {
    int resource;
    rlim_t value;
} resource_limits[] = {
    { RLIMIT_NOFILE, 4096 },
    { RLIMIT_CORE, 1 }, /* unlike 0, this also keeps a crash from the host's core handler */
    { RLIMIT_RTPRIO, 0 },
    { RLIMIT_NICE, 0 },
};

static int join_cgroups(const int *fds, Error *err)
{
    for (size_t i = 0; i < MAX_CGROUP_FDS; i++)
        if (fds[i] >= 0 && write(fds[i], "0", 1) < 0)
            return error_errno(err, "join the run's cgroup");
    return 0;
}

/* Only once it has joined, so that the program sees its own cgroup as the root. */
static int hide_cgroups(Error *err)
{
    return unshare(CLONE_NEWCGROUP) < 0 ? error_errno(err, "make a cgroup namespace") : 0;
}

/* Puts the descriptors that stay in their places, and closes all the rest. */
static int arrange_fds(const int *fds, int *socket_fd, Error *err)
{
    int wanted[] = {
        [STDIN_FILENO] = fds[JAIL_STDIN],   [STDOUT_FILENO] = fds[JAIL_STDOUT],
        [STDERR_FILENO] = fds[JAIL_STDERR], [JAIL_SECOND_GATE_FD] = fds[JAIL_SECOND_GATE],
        [JAIL_GATE_FD] = fds[JAIL_GATE],    [JAIL_SOCKET_FD] = *socket_fd,
    };
    const int count = ARRAY_SIZE(wanted);

    /* First out of the way, or one might land on another. */
    for (int place = 0; place < count; place++) {
        if (wanted[place] < 0 || wanted[place] >= count)
            continue;
        wanted[place] = fcntl(wanted[place], F_DUPFD_CLOEXEC, count);
        if (wanted[place] < 0)
            return error_errno(err, "move a descriptor");
    }
    *socket_fd = wanted[JAIL_SOCKET_FD];

    for (int place = 0; place < count; place++) {
        if (wanted[place] < 0)
            close(place);
        else if (dup3(wanted[place], place, place >= JAIL_GATE_FD ? O_CLOEXEC : 0) < 0)
            return error_errno(err, "set up descriptor %d", place);
    }
    *socket_fd = JAIL_SOCKET_FD;
    return syscall(SYS_close_range, count, ~0U, 0) < 0 ? error_errno(err, "close descriptors") : 0;
}

static int reset_process(const LotPath *lot, Error *err)
{
    char workspace[sizeof(*lot) + sizeof(SANDBOX_WORKSPACE)];
    sigset_t none;

    for (size_t i = 0; i < ARRAY_SIZE(resource_limits); i++) {
        struct rlimit limit;
        if (getrlimit(resource_limits[i].resource, &limit) < 0)
            return error_errno(err, "read a resource limit");
        limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, resource_limits[i].value);
        if (setrlimit(resource_limits[i].resource, &limit) < 0)
            return error_errno(err, "set a resource limit");
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    stpcpy(stpcpy(workspace, lot->text), SANDBOX_WORKSPACE);
    return chdir(workspace) < 0 ? error_errno(err, "enter %s", workspace) : 0;
}

static int confine_in_namespaces(int abi, Error *err)
{
    if (hide_cgroups(err) < 0 || capability_drop_for_good(err) < 0)
        return error_return(err);
    return abi ? landlock_apply(abi, err) : 0;
}

static int confine_in_lot(int abi, const JailOrder *order, Error *err)
{
    if (!abi)
        return error_set(err, ERROR_UNSUPPORTED, "the kernel has no Landlock");
    if (capability_drop_for_good(err) < 0)
        return error_return(err);

    /* The change of user closed its files in /proc, to itself and to those who watch it. */
    if (prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0)
        return error_errno(err, "become dumpable");
    return landlock_apply_to_lot(abi, &order->yard, order->lot_id, err);
}

int jail_enter(int *socket_fd, LotPath *ret_lot, Error *err)
{
    Jailed jailed = { .pid = getpid(), .landlock_abi = landlock_abi() };
    AUTO_CLOSE int listener_fd = -1;
    int fds[JAIL_FD_COUNT];
    JailOrder order;

    if (message_receive(*socket_fd, MESSAGE_JAIL, &order, fds, err) < 0)
        return error_return(err);

    bool is_in_lot = yard_is_used(&order.yard);
    *ret_lot = yard_lot_path(&order.yard, order.lot_id);
    if ((is_in_lot && lot_join(order.lot_id, err) < 0) ||
        join_cgroups(fds + JAIL_CGROUPS, err) < 0 || arrange_fds(fds, socket_fd, err) < 0 ||
        reset_process(ret_lot, err) < 0 ||
        (is_in_lot ? confine_in_lot(jailed.landlock_abi, &order, err)
                   : confine_in_namespaces(jailed.landlock_abi, err)) < 0 ||
        seccomp_apply(&order, &jailed, &listener_fd, err) < 0)
        return error_return(err);

    /* The listener is closed on return: whoever holds it can approve this process's calls. */
    return message_send(*socket_fd, MESSAGE_JAILED, &jailed, &listener_fd, err);
}
