#include "sandbox/init/quarters.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/command.h"
#include "sandbox/jail/capability.h"
#include "sandbox/jail/landlock.h"
#include "sandbox/landlock/dirs.h"
#include "sandbox/layout.h"
#include "sandbox/namespaces/mounts.h"

static int enter_namespaces(Error *err)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return error_errno(err, "make the mount, network, IPC and UTS namespaces");
    if (setsid() < 0 || sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) < 0 ||
        setdomainname("(none)", strlen("(none)")) < 0)
        return error_errno(err, "name the sandbox");
    return 0;
}

/* Made here so that the sandbox's user owns them, and may open them again as /dev/stdout. */
static int make_pipes(int *fds, Error *err)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_errno(err, "make a pipe");

        int ours = stream == STDIN_FILENO;
        fds[BUILT_STDIN + stream] = ends[ours];
        fds[BUILT_PROGRAM_STDIN + stream] = ends[!ours];
        if (fcntl(ends[ours], F_SETFL, O_NONBLOCK) < 0)
            return error_errno(err, "set up a pipe");
    }
    return 0;
}

static int mount_all(const Plan *plan, int *fds, Error *err)
{
    if (enter_namespaces(err) < 0 ||
        mounts_add_scratch(plan->disk, &fds[BUILT_WORKSPACE], &fds[BUILT_DISPLAYS], err) < 0)
        return error_return(err);
    return mounts_add_stage(plan->script, &fds[BUILT_STAGE], &fds[BUILT_FAULT], err);
}

int quarters_furnish(const Plan *plan, const Lot *lot, int *fds, Error *err)
{
    if ((lot->id ? folders_make(lot, plan, fds, err) : mount_all(plan, fds, err)) < 0)
        return error_return(err);
    return make_pipes(fds, err);
}

/*
 * Its script is the zygote shim, under the name that a run's script has, and its streams are
 * pipes: what the interpreter learns of both at start-up is then right for every run.
 */
static int pose_as_run(const Plan *plan, const int *fds, Error *err)
{
    AUTO_FREE char *shim = alloc_printf("%s" OWN_ZYGOTE_SHIMS "/zygote.py", plan->yard.own);
    AUTO_CLOSE int shim_fd = open(shim, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int script_fd = openat(fds[BUILT_STAGE], STAGE_SCRIPT, O_WRONLY | O_CLOEXEC);

    if (shim_fd < 0 || script_fd < 0 || file_copy_fd(shim_fd, script_fd) < 0)
        return error_errno(err, "put the zygote shim in place");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(fds[BUILT_PROGRAM_STDIN + stream], stream) < 0)
            return error_errno(err, "set up the zygote's streams");
    return 0;
}

/* Its forks need the capabilities, to make lots of their own. */
static int confine_in_yard(const Plan *plan, const Lot *lot, Error *err)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (lot_join(lot->id, err) < 0 || capability_keep_across_exec(LOT_CAPABILITIES, err) < 0 ||
        capability_gain_no_more(err) < 0)
        return error_return(err);
    return landlock_apply_to_yard(landlock_abi(), &plan->yard, err);
}

static int become_zygote(const Plan *plan, const Lot *lot, int gate_fd, Error *err)
{
    AUTO_FREE char *workspace = alloc_printf("%s" SANDBOX_WORKSPACE, lot->path.text);
    int fds[BUILT_FD_COUNT];

    if (quarters_furnish(plan, lot, fds, err) < 0 || pose_as_run(plan, fds, err) < 0)
        return error_return(err);
    if (chdir(workspace) < 0)
        return error_errno(err, "enter %s", workspace);
    if ((lot->id ? confine_in_yard(plan, lot, err) : capability_drop_for_good(err)) < 0)
        return error_return(err);
    return command_exec(gate_fd, err);
}

int quarters_house_zygote(const Plan *plan, const Lot *lot, int gate_fd, Error *err)
{
    pid_t zygote = lot->id ? fork() : 0;

    if (zygote == 0) {
        become_zygote(plan, lot, gate_fd, err);
        _exit(message_send_failure(HELPER_SOCKET_FD, err));
    }

    AUTO_CLOSE int zygote_fd = zygote < 0 ? -1 : process_open(zygote);
    AUTO_CLOSE int launcher_fd = process_open(getppid());
    struct pollfd fds[] = { { zygote_fd, POLLIN, 0 },
                            { launcher_fd, POLLIN, 0 },
                            { HELPER_SOCKET_FD, POLLRDHUP, 0 } };
    if (zygote_fd < 0 || launcher_fd < 0 || poll(fds, ARRAY_SIZE(fds), -1) < 0)
        return error_errno(err, "start the zygote");
    return 0;
}
