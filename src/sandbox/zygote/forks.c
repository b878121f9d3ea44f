#include "sandbox/zygote/forks.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "sandbox/jail/jail.h"
#include "sandbox/layout.h"
#include "sandbox/zygote/python.h"

#define SANDBOX_NAMESPACES                                                                         \
    (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

static _Noreturn void give_up(int socket_fd, const char *what)
{
    Error err;

    error_format(&err, ERROR_FAILED, errno, "%s", what);
    _exit(message_send_failure(socket_fd, &err));
}

// NOLINTBEGIN(*vfork, clang-analyzer-unix.Vfork): see the comment
/*
 * Returns true in the new program, and false in the zygote.
 *
 * Two short-lived go-betweens borrow the zygote's memory while it waits, so the page tables are
 * copied only once. The first joins the sandbox's namespaces; the second is born inside them, forks
 * the program and exits. Init adopts the program, as it would any orphan, and so a warm program is
 * its child just as a cold one is. The zygote itself never leaves its quarters or holds a
 * privilege.
 */
static bool fork_into(int init_fd, int program_fd)
{
    pid_t outer = vfork();

    if (outer == 0) {
        if (setns(init_fd, SANDBOX_NAMESPACES) < 0)
            give_up(program_fd, "join the sandbox's namespaces");

        pid_t inner = vfork();
        if (inner == 0) {
            /* Out of the zygote's process group, or kill(0, ...) would reach it. */
            pid_t program = setsid() < 0 ? -1 : fork();
            if (program < 0)
                give_up(program_fd, "fork the program");
            if (program == 0)
                return true;
            _exit(EXIT_SUCCESS);
        }
        if (inner < 0)
            give_up(program_fd, "enter the sandbox");
        process_wait(inner);
        _exit(EXIT_SUCCESS);
    }
    if (outer > 0)
        process_wait(outer);
    return false;
}

/*
 * The same without namespaces. The second go-between stays the program's parent, and becomes its
 * init. The first exits, so that the launcher adopts that init.
 */
static bool fork_with_init(const Yard *yard, int init_fd)
{
    char path[YARD_PATH_BYTES + sizeof(OWN_INIT)];

    stpcpy(stpcpy(path, yard->own), OWN_INIT);
    pid_t outer = vfork();
    if (outer == 0) {
        pid_t inner = vfork();
        if (inner == 0) {
            pid_t program = setsid() < 0 ? -1 : fork();
            if (program == 0) {
                close(init_fd);
                return true;
            }
            if (program > 0 && dup2(init_fd, HELPER_SOCKET_FD) >= 0)
                execve(path, (char *[]){ path, NULL }, (char *[]){ NULL });
        }
        if (inner <= 0)
            give_up(init_fd, "start the sandbox's init");
        _exit(EXIT_SUCCESS);
    }
    if (outer > 0)
        process_wait(outer);
    return false;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

/*
 * The program waits until the zygote has reaped the go-betweens. They share the zygote's memory, so
 * no run's code may find one in its sandbox.
 */
static bool fork_alone(const Yard *yard, const int *fds)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        give_up(fds[FORK_PROGRAM], "make a pipe");

    bool is_program = yard_is_used(yard) ? fork_with_init(yard, fds[FORK_INIT])
                                         : fork_into(fds[FORK_INIT], fds[FORK_PROGRAM]);
    close(ends[1]);
    if (is_program && TEMP_FAILURE_RETRY(read(ends[0], &(char){ 0 }, 1)) != 0)
        give_up(fds[FORK_PROGRAM], "wait for the go-betweens to end");
    close(ends[0]);
    return is_program;
}

void forks_serve(Residence *ret_residence, LotPath *ret_lot)
{
    int fds[FORK_FD_COUNT];
    Yard yard;
    Error err;

    if (residence_survey(ret_residence, &err) < 0 ||
        message_send(HELPER_SOCKET_FD, MESSAGE_LOADED, &ret_residence->footprint, NULL, &err) < 0)
        _exit(message_send_failure(HELPER_SOCKET_FD, &err));

    /* Once for all forks: nothing runs in the zygote between them, so its memory stays as it is. */
    PyOS_BeforeFork();
    for (;;) {
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_FORK, &yard, fds, &err) < 0)
            _exit(EXIT_SUCCESS);
        if (fork_alone(&yard, fds))
            break;
        message_close_fds(fds, FORK_FD_COUNT);
    }

    int socket_fd = fds[FORK_PROGRAM];
    if (jail_enter(&socket_fd, ret_lot, &err) < 0)
        _exit(message_send_failure(socket_fd, &err));
    close(socket_fd);
    PyOS_AfterFork_Child();
}
