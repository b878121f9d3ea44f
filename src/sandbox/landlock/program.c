/* How a program gets into its slot, and is confined there. */
#include <sys/prctl.h>

#include "base/process.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/landlock/rules.h"
#include "sandbox/landlock/slot.h"
#include "sandbox/layout.h"

// NOLINTBEGIN(*vfork, clang-analyzer-unix.Vfork): see the comment
/*
 * Two intermediate processes share the zygote's memory while it waits, so the page tables are
 * copied only once. The second stays the program's parent, and becomes its init. The first exits,
 * so that the launcher adopts that init.
 */
static bool fork_with_init(const RuntimeDir *runtime_dir, const int *fds)
{
    char path[RUNTIME_DIR_PATH_BYTES + sizeof(RUNTIME_INIT)];

    stpcpy(stpcpy(path, runtime_dir->files), RUNTIME_INIT);
    pid_t outer = vfork();
    if (outer == 0) {
        pid_t inner = vfork();
        if (inner == 0) {
            pid_t program = setsid() < 0 ? -1 : fork();
            if (program == 0) {
                close(fds[FORK_INIT]);
                return true;
            }
            if (program > 0 && dup2(fds[FORK_INIT], HELPER_SOCKET_FD) >= 0)
                execve(path, (char *[]){ path, NULL }, (char *[]){ NULL });
        }
        if (inner <= 0)
            message_exit_with_errno(fds[FORK_INIT], "start the sandbox's init");
        _exit(EXIT_SUCCESS);
    }
    if (outer > 0)
        process_wait(outer);
    return false;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

static int confine(const ConfineRequest *request, int abi, Error *err)
{
    if (!abi)
        return error_set(err, ERROR_UNSUPPORTED, "the kernel has no Landlock");
    if (capability_drop_for_good(err) < 0)
        return error_return(err);

    /* The change of user closed its files in /proc, to itself and to those who watch it. */
    if (prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0)
        return error_errno(err, "become dumpable");
    return rules_confine_program(abi, &request->runtime_dir, &request->slot, err);
}

const ProgramOps landlock_program_ops = {
    .fork = fork_with_init,
    .join = slot_join,
    .confine = confine,
    .filter = RUNTIME_LANDLOCK_FILTER,
    .strict_filter = RUNTIME_LANDLOCK_FILTER,
};
