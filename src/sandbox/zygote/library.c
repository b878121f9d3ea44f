/*
 * cloche-zygote.so: the parts of a zygote that can't be Python. runtime/python/zygote.py loads it
 * with ctypes, and holds the interpreter's lock during every call.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/command.h"
#include "sandbox/farewell.h"
#include "sandbox/jail/jail.h"
#include "sandbox/layout.h"
#include "sandbox/message.h"
#include "sandbox/zygote/python.h"
#include "sandbox/zygote/residence.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT _Noreturn void cloche_fail(const char *reason);
EXPORT _Noreturn void cloche_run(PyObject *shim);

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

/* Returns only in a program, once that is confined. */
static void serve(Residence *ret_residence)
{
    int fds[FORK_FD_COUNT];
    Error err;

    if (residence_survey(ret_residence, &err) < 0 ||
        message_send(HELPER_SOCKET_FD, MESSAGE_LOADED, &ret_residence->footprint, NULL, &err) < 0)
        _exit(message_send_failure(HELPER_SOCKET_FD, &err));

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
}

static PyObject *or_die(PyObject *result)
{
    if (!result) {
        PyErr_Print();
        Py_Exit(EXIT_FAILURE);
    }
    return result;
}

/* Calls one of the shim's functions. Arguments end at the first NULL. */
static PyObject *call(PyObject *shim, const char *name, PyObject *first, PyObject *second)
{
    return or_die(
        PyObject_CallFunctionObjArgs(PyDict_GetItemString(shim, name), first, second, NULL));
}

/* Says that the program is waiting. Returns whether it is to rehearse, rather than to run. */
static bool await_order(void)
{
    char word = GATE_WAITING;

    if (write(JAIL_GATE_FD, &word, 1) != 1 ||
        TEMP_FAILURE_RETRY(recv(JAIL_GATE_FD, &word, 1, MSG_PEEK)) != 1)
        _exit(EXIT_FAILURE);
    return word == GATE_REHEARSE && read(JAIL_GATE_FD, &word, 1) == 1;
}

static void take_command(PyObject *shim)
{
    AUTO(buffer_free) Buffer wire = { 0 };

    if (file_read_fd(JAIL_GATE_FD, MAX_COMMAND_BYTES, &wire) < 0)
        _exit(EXIT_FAILURE);
    close(JAIL_GATE_FD);

    PyObject *command = or_die(PyBytes_FromStringAndSize(wire.data, (ssize_t)wire.size));
    call(shim, "take_command", command, NULL);
    Py_DecRef(command);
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

/* A negative status is a signal to die of, as CPython does after a KeyboardInterrupt. */
static _Noreturn void leave(int status, bool finalize, bool is_main)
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
    if (is_main)
        kill(FAREWELL_PID, status);
    _exit(status);
}

/*
 * The shim arranges for this to be called with no Python frame beneath it, so the script's
 * tracebacks, its stack and its recursion limit are those of `python3 main.py`.
 */
void cloche_run(PyObject *shim)
{
    Residence residence;
    bool failed = false;

    call(shim, "prepare", NULL, NULL);
    serve(&residence);

    pid_t main_pid = getpid();
    call(shim, "renew", or_die(PyLong_FromLong(main_pid)), NULL);
    while (await_order()) {
        residence_claim(&residence);
        call(shim, "rehearse", NULL, NULL);
    }
    take_command(shim);

    PyObject *request = run_script(&failed);
    long status = PyLong_AsLong(call(shim, "settle", PyBool_FromLong(failed), request));
    call(shim, "run_exit_handlers", NULL, NULL);

    bool finalize = PyLong_AsLong(call(shim, "needs_finalizing", NULL, NULL));
    leave((int)status, finalize, getpid() == main_pid);
}
