/* How a program gets into its sandbox's namespaces, and is confined there. */
#include <sched.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "sandbox/confine/capability.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"

#define SANDBOX_NAMESPACES                                                                         \
    (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

// NOLINTBEGIN(*vfork, clang-analyzer-unix.Vfork): see the comment
/*
 * Two intermediate processes share the zygote's memory while it waits, so the page tables are
 * copied only once. The first joins the sandbox's namespaces; the second starts inside them, forks
 * the program and exits. Init adopts the program, as it would any orphan, and so a warm program is
 * its child just as a cold one is. The zygote itself stays in its namespaces, with no privilege.
 */
static bool fork_into(const RuntimeDir *runtime_dir, const int *fds)
{
    (void)runtime_dir;

    pid_t outer = vfork();
    if (outer == 0) {
        if (setns(fds[FORK_INIT], SANDBOX_NAMESPACES) < 0)
            message_exit_with_errno(fds[FORK_PROGRAM], "join the sandbox's namespaces");

        pid_t inner = vfork();
        if (inner == 0) {
            /* Out of the zygote's process group, or kill(0, ...) would reach it. */
            pid_t program = setsid() < 0 ? -1 : fork();
            if (program < 0)
                message_exit_with_errno(fds[FORK_PROGRAM], "fork the program");
            if (program == 0)
                return true;
            _exit(EXIT_SUCCESS);
        }
        if (inner < 0)
            message_exit_with_errno(fds[FORK_PROGRAM], "enter the sandbox");
        process_wait(inner);
        _exit(EXIT_SUCCESS);
    }
    if (outer > 0)
        process_wait(outer);
    return false;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

/*
 * Says again, independently of the mounts, what a program may write, and keeps it from using any
 * file of the host even if a descriptor for one should reach it.
 */
static int apply_landlock(int abi, Error *err)
{
    AUTO(landlock_free) Ruleset ruleset;

    /* This root holds only what the launcher put there, and the host's is not beneath it. */
    if (landlock_begin(abi, GUARD_SCOPES | GUARD_SOCKET_FILES, &ruleset, err) < 0 ||
        landlock_allow(&ruleset, "", "/", ACCESS_READ, err) < 0 ||
        landlock_allow(&ruleset, "", "/dev", ACCESS_OVERWRITE, err) < 0 ||
        landlock_allow_writing(&ruleset, "", err) < 0)
        return error_return(err);
    return landlock_enforce(&ruleset, err);
}

static int confine(const ConfineRequest *request, int abi, Error *err)
{
    (void)request;

    /* Only now that it has joined, so that the program sees its own cgroup as the root. */
    if (unshare(CLONE_NEWCGROUP) < 0)
        return error_errno(err, "make a cgroup namespace");
    if (capability_drop_for_good(err) < 0)
        return error_return(err);
    return abi ? apply_landlock(abi, err) : 0;
}

const ProgramOps namespaces_program_ops = {
    .fork = fork_into,
    .confine = confine,
    .filter = RUNTIME_FILTER,
    .strict_filter = RUNTIME_STRICT_FILTER,
};
