/*
 * cloche-zygote.so: the parts of a zygote that can't be Python. runtime/python/zygote.py loads it
 * with ctypes, and holds the interpreter's lock during every call.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/process.h"
#include "sandbox/jail/jail.h"
#include "sandbox/layout.h"
#include "sandbox/message.h"
#include "sandbox/zygote/python.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT _Noreturn void cloche_fail(const char *reason);
EXPORT int cloche_serve(void);
EXPORT _Noreturn void cloche_run(PyObject *prepare, PyObject *settle, PyObject *exit_handlers,
                                 PyObject *finish);
EXPORT _Noreturn void cloche_exit(int status, int finalize);

#define SANDBOX_NAMESPACES                                                                         \
    (CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)

static _Noreturn void give_up(int socket_fd, const char *what)
{
    Error err;

    error_format(&err, errno, errno, "%s", what);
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
        waitpid(inner, NULL, 0);
        _exit(EXIT_SUCCESS);
    }
    if (outer > 0)
        process_wait(outer);
    return false;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

void cloche_fail(const char *reason)
{
    Error err;

    error_format(&err, EIO, 0, "%s", reason);
    _exit(message_send_failure(HELPER_SOCKET_FD, &err));
}

/* Never returns in the zygote. In each program it returns the gate, once the program is confined.
 */
int cloche_serve(void)
{
    int fds[FORK_FD_COUNT];
    Error err;

    if (message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, &err) < 0)
        _exit(EXIT_FAILURE);

    /* Once for all forks: nothing runs in the zygote between them, so its memory stays as it is. */
    PyOS_BeforeFork();
    for (;;) {
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_FORK, NULL, fds, &err) < 0)
            _exit(EXIT_SUCCESS);
        if (fork_into(fds[FORK_INIT], fds[FORK_PROGRAM]))
            break;
        message_close_fds(fds, FORK_FD_COUNT);
    }

    int socket_fd = fds[FORK_PROGRAM];
    if (jail_enter(&socket_fd, &err) < 0)
        _exit(message_send_failure(socket_fd, &err));
    close(socket_fd);
    PyOS_AfterFork_Child();
    return JAIL_GATE_FD;
}

/* Returns the SystemExit that ended the script, or else NULL and whether an exception did. */
static PyObject *run_script(bool *ret_failed)
{
    static const char path[] = SANDBOX_WORKSPACE "/main.py";
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    PyObject *type;
    PyObject *value;
    PyObject *traceback;

    FILE *script = fopen(path, "rbe");
    if (!script)
        _exit(EXIT_FAILURE);
    if (PyRun_FileExFlags(script, path, PYTHON_FILE_INPUT, globals, globals, true, NULL))
        return NULL;

    if (!PyErr_ExceptionMatches(PyExc_SystemExit)) {
        *ret_failed = true;
        PyErr_Print();
        return NULL;
    }
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    Py_DecRef(traceback);
    return value;
}

/*
 * The shim arranges for this to be called with no Python frame beneath it, so the script's
 * tracebacks, its stack and its recursion limit are those of `python3 main.py`.
 */
void cloche_run(PyObject *prepare, PyObject *settle, PyObject *exit_handlers, PyObject *finish)
{
    bool failed = false;

    if (!PyObject_CallFunctionObjArgs(prepare, NULL)) {
        PyErr_Print();
        _exit(EXIT_FAILURE);
    }

    PyObject *request = run_script(&failed);
    PyObject *status = PyObject_CallFunctionObjArgs(settle, PyBool_FromLong(failed), request, NULL);
    if (status && PyObject_CallFunctionObjArgs(exit_handlers, NULL))
        PyObject_CallFunctionObjArgs(finish, status, NULL);
    PyErr_Print();
    Py_Exit(EXIT_FAILURE);
}

/* A negative status is a signal to die of, as CPython does after a KeyboardInterrupt. */
void cloche_exit(int status, int finalize)
{
    enum { FLUSH_FAILED = 120 };

    if (finalize && Py_FinalizeEx() < 0 && status >= 0)
        status = FLUSH_FAILED;
    if (status < 0) {
        signal(-status, SIG_DFL);
        kill(getpid(), -status);
        status = 128 - status;
    }
    if (finalize)
        exit(status);
    fflush(NULL);
    _exit(status);
}
