#include "sandbox/init/setup.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/exec_pipe.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"

/* Made here so that the sandbox's user owns them, and may open them again as /dev/stdout. */
static int make_pipes(int *fds, Error *err)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            return error_errno(err, "make a pipe");

        int ours = stream == STDIN_FILENO;
        fds[INIT_FD_STDIN + stream] = ends[ours];
        fds[INIT_FD_PROGRAM_STDIN + stream] = ends[!ours];
        if (fcntl(ends[ours], F_SETFL, O_NONBLOCK) < 0)
            return error_errno(err, "set up a pipe");
    }
    return 0;
}

int setup_sandbox(const InitSpec *spec, const Slot *slot, int *fds, Error *err)
{
    if (isolation_init_ops(slot->mode)->build(slot, spec, fds, err) < 0)
        return error_return(err);
    return make_pipes(fds, err);
}

/*
 * Its script is the zygote shim, under the name that a run's script has, and its streams are
 * pipes: what the interpreter learns of both at start-up is then right for every run.
 */
static int imitate_run(const InitSpec *spec, const int *fds, Error *err)
{
    AUTO_FREE char *shim =
        alloc_printf("%s" RUNTIME_ZYGOTE_SHIMS "/zygote.py", spec->runtime_dir.files);
    AUTO_CLOSE int shim_fd = open(shim, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int script_fd = openat(fds[INIT_FD_STAGE], STAGE_SCRIPT, O_WRONLY | O_CLOEXEC);

    if (shim_fd < 0 || script_fd < 0 || file_copy_fd(shim_fd, script_fd) < 0)
        return error_errno(err, "put the zygote shim in place");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(fds[INIT_FD_PROGRAM_STDIN + stream], stream) < 0)
            return error_errno(err, "set up the zygote's streams");
    return 0;
}

int setup_zygote(const InitSpec *spec, const Slot *slot, int exec_pipe_fd, Error *err)
{
    AUTO_FREE char *workspace = alloc_printf("%s" SANDBOX_WORKSPACE, slot->path.text);
    int fds[INIT_FD_COUNT];

    if (setup_sandbox(spec, slot, fds, err) < 0 || imitate_run(spec, fds, err) < 0)
        return error_return(err);
    if (chdir(workspace) < 0)
        return error_errno(err, "enter %s", workspace);
    if (isolation_init_ops(slot->mode)->confine_zygote(spec, slot, err) < 0)
        return error_return(err);
    return command_exec(exec_pipe_fd, err);
}
