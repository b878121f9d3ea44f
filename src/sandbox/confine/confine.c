#include "sandbox/confine/confine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sandbox/confine/landlock.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"
#include "sandbox/seccomp/load_filter.h"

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

/* Puts the descriptors that stay in their places, and closes all the rest. */
static int arrange_fds(const int *fds, int *socket_fd, Error *err)
{
    int wanted[] = {
        [STDIN_FILENO] = fds[CONFINE_STDIN],
        [STDOUT_FILENO] = fds[CONFINE_STDOUT],
        [STDERR_FILENO] = fds[CONFINE_STDERR],
        [CONFINE_SECOND_EXEC_PIPE_FD] = fds[CONFINE_SECOND_EXEC_PIPE],
        [CONFINE_EXEC_PIPE_FD] = fds[CONFINE_EXEC_PIPE],
        [CONFINE_SOCKET_FD] = *socket_fd,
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
    *socket_fd = wanted[CONFINE_SOCKET_FD];

    for (int place = 0; place < count; place++) {
        if (wanted[place] < 0)
            close(place);
        else if (dup3(wanted[place], place, place >= CONFINE_EXEC_PIPE_FD ? O_CLOEXEC : 0) < 0)
            return error_errno(err, "set up descriptor %d", place);
    }
    *socket_fd = CONFINE_SOCKET_FD;
    return syscall(SYS_close_range, count, ~0U, 0) < 0 ? error_errno(err, "close descriptors") : 0;
}

static int reset_process(const SlotRoot *slot_root, Error *err)
{
    char workspace[sizeof(*slot_root) + sizeof(SANDBOX_WORKSPACE)];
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
    stpcpy(stpcpy(workspace, slot_root->text), SANDBOX_WORKSPACE);
    return chdir(workspace) < 0 ? error_errno(err, "enter %s", workspace) : 0;
}

int confine_process(int *socket_fd, SlotRoot *ret_slot_root, Error *err)
{
    Confined confined = { .pid = getpid(), .landlock_abi = landlock_abi() };
    AUTO_CLOSE int listener_fd = -1;
    int fds[CONFINE_FD_COUNT];
    ConfineRequest request;

    if (message_receive(*socket_fd, MESSAGE_CONFINE, &request, fds, err) < 0)
        return error_return(err);

    const ProgramOps *ops = isolation_program_ops(request.slot.mode);
    *ret_slot_root = request.slot.path;
    if ((ops->join && ops->join(request.slot.id, err) < 0) ||
        join_cgroups(fds + CONFINE_CGROUPS, err) < 0 || arrange_fds(fds, socket_fd, err) < 0 ||
        reset_process(ret_slot_root, err) < 0 ||
        ops->confine(&request, confined.landlock_abi, err) < 0 ||
        seccomp_apply(&request, &confined, &listener_fd, err) < 0)
        return error_return(err);

    /* The listener is closed on return: whoever holds it can approve this process's calls. */
    return message_send(*socket_fd, MESSAGE_CONFINED, &confined, &listener_fd, err);
}
