#include "sandbox/init/shell_kernel.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/process.h"
#include "sandbox/confine/confine.h"
#include "sandbox/exec_pipe.h"
#include "sandbox/kernel_protocol.h"
#include "sandbox/layout.h"

/* From the working directory, so that it is right whatever comes before its path. */
#define STAGE ".." SANDBOX_STAGE "/"

enum { EXIT_NOT_STARTED = 126 };

/* In a process group of its own, or `kill 0` would reach the shell kernel. */
static int become_shell(Error *err)
{
    AUTO_CLOSE int stdin_fd = open(STAGE STAGE_STDIN, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) Buffer wire = { 0 };

    if (stdin_fd < 0 || dup2(stdin_fd, STDIN_FILENO) < 0 || setpgid(0, 0) < 0 ||
        file_read(AT_FDCWD, STAGE STAGE_COMMAND, MAX_COMMAND_BYTES, &wire) < 0)
        return error_errno(err, "take the step");
    return command_become(buffer_bytes(&wire), -1, err);
}

static int take_step(void)
{
    pid_t shell = fork();
    Error err;

    if (shell == 0) {
        become_shell(&err);
        dprintf(STDERR_FILENO, "cloche: %s\n", err.message);
        _exit(EXIT_NOT_STARTED);
    }
    if (shell > 0)
        return process_wait(shell);
    error_format(&err, ERROR_FAILED, errno, "fork");
    dprintf(STDERR_FILENO, "cloche: %s\n", err.message);
    return W_EXITCODE(EXIT_NOT_STARTED, 0);
}

int shell_kernel_serve(void)
{
    const int exec_pipe_fd = CONFINE_SECOND_EXEC_PIPE_FD;

    fcntl(exec_pipe_fd, F_SETFD, FD_CLOEXEC);
    while (step_await(exec_pipe_fd, STEP_BEGIN) &&
           step_send(exec_pipe_fd, (KernelMessage){ KERNEL_READY, 0 }) &&
           step_await(exec_pipe_fd, STEP_PROCEED) &&
           step_send(exec_pipe_fd, (KernelMessage){ KERNEL_DONE, take_step() })) {
    }
    return EXIT_FAILURE;
}
