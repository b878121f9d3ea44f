/* A session's Python leaves a copy of itself behind before each step. See sandbox/step.h. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/step.h"
#include "sandbox/zygote/python.h"

/*
 * Returns the checkpoint's id, or 0 if there could be none. If the checkpoint is ever needed, it
 * returns too, with -1, once the next step is waiting on the gate.
 */
EXPORT int cloche_checkpoint(int gate_fd);

static void await_next_step(int gate_fd)
{
    char heard = 0;

    /* A STEP_PROCEED is the original's to take, unless that has died first. */
    while (heard != STEP_BEGIN) {
        char both[2] = { 0 };
        ssize_t got = recv(gate_fd, both, sizeof(both), MSG_PEEK);
        if (got <= 0)
            _exit(EXIT_FAILURE);
        heard = both[got - 1];
    }
}

// NOLINTBEGIN(*vfork, clang-analyzer-unix.Vfork): as in forks.c
/*
 * Through a go-between, the copy becomes init's child, in a session of its own: neither os.wait()
 * nor a signal to the process group finds it.
 */
static pid_t fork_orphan(void)
{
    volatile pid_t orphan = -1;
    pid_t between = vfork();

    if (between == 0) {
        pid_t pid = setsid() < 0 ? -1 : fork();
        if (pid == 0)
            return 0;
        orphan = pid;
        _exit(EXIT_SUCCESS);
    }
    if (between > 0)
        waitpid(between, NULL, 0);
    return orphan;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

static void forget_signals(const sigset_t *which)
{
    while (sigtimedwait(which, NULL, &(struct timespec){ 0 }) > 0) {
    }
}

/* The go-between's SIGCHLD is none of the program's business. One that was due anyway is. */
static void forget_go_between(const sigset_t *pending_before)
{
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    if (!sigismember(pending_before, SIGCHLD))
        forget_signals(&children);
}

int cloche_checkpoint(int gate_fd)
{
    sigset_t all;
    sigset_t usual;
    sigset_t pending;

    PyOS_BeforeFork();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &usual);
    sigpending(&pending);

    pid_t pid = fork_orphan();
    if (pid == 0) {
        await_next_step(gate_fd);
        forget_signals(&all); /* they came from the step that has been undone */
        sigprocmask(SIG_SETMASK, &usual, NULL);
        PyOS_AfterFork_Child();
        return -1;
    }
    forget_go_between(&pending);
    sigprocmask(SIG_SETMASK, &usual, NULL);
    PyOS_AfterFork_Parent();
    return pid < 0 ? 0 : pid;
}
