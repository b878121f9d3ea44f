/*
 * What a session's Python does between two steps: see sandbox/kernel_protocol.h. Until there is a
 * checkpoint, a death would cost the session. So this is C, where no signal handler of the
 * program's can run.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/kernel_protocol.h"
#include "sandbox/zygote/openmp.h"
#include "sandbox/zygote/python_api.h"

/*
 * Reports a step's wait status, unless that is -1, and returns when the next may run. Returns
 * whether that is in a checkpoint, which has taken over meanwhile. `prepare` is called with the
 * same before each checkpoint is forked, and whatever it raises is dropped. A checkpoint that takes
 * over first calls `inspect`, while the files' positions are still where the undone step left them.
 */
EXPORT bool cloche_checkpoint(int exec_pipe_fd, int wait_status, PyObject *prepare,
                              PyObject *inspect);

/* fflush(NULL) would wait for a full pipe, and for a thread that is blocked in fgets(). */
EXPORT void cloche_flush_streams(void);

/* glibc exports these, but has no header for them. */
extern FILE *first_stream(void) __asm__("_IO_iter_begin") __attribute__((weak));
extern FILE *next_stream(FILE *stream) __asm__("_IO_iter_next") __attribute__((weak));
extern void lock_streams(void) __asm__("_IO_list_lock") __attribute__((weak));
extern void unlock_streams(void) __asm__("_IO_list_unlock") __attribute__((weak));

/* A fork has its own copy of a file's buffer, but shares the position that the buffer goes by. */
typedef struct Position {
    int fd;
    off_t offset;
} Position;

static bool is_regular(int fd)
{
    struct stat st;

    return fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
}

static Position *note_positions(size_t *ret_count)
{
    AUTO(strlist_free) StrList names = { 0 };
    Position *positions = NULL;
    size_t count = 0;

    /* That takes a free descriptor; and in a slot, a checkpoint that took over has no /proc. */
    bool is_listed = file_list(AT_FDCWD, "/proc/self/fd", &names) == 0;
    int tries = is_listed ? (int)names.count : getdtablesize();
    for (int i = 0; i < tries; i++) {
        int fd = is_listed ? (int)strtol(names.items[i], NULL, 10) : i;
        if (is_regular(fd))
            *ARRAY_PUSH(positions, count) = (Position){ fd, lseek(fd, 0, SEEK_CUR) };
    }
    *ret_count = count;
    return positions;
}

/* A STEP_PROCEED is the original's to take, unless that has died first. */
static void await_takeover(int exec_pipe_fd)
{
    for (char last = 0; last != STEP_BEGIN;) {
        char both[2] = { 0 };
        ssize_t got = recv(exec_pipe_fd, both, sizeof(both), MSG_PEEK);
        if (got <= 0)
            _exit(EXIT_FAILURE);
        last = both[got - 1];
    }
}

// NOLINTBEGIN(*vfork, clang-analyzer-unix.Vfork): as in namespaces/program.c
/*
 * By a double fork, the copy becomes init's child, in a session of its own: neither os.wait() nor
 * a signal to the process group finds it.
 */
static pid_t fork_orphan(void)
{
    volatile pid_t orphan = -1;
    pid_t middle = vfork();

    if (middle == 0) {
        pid_t pid = setsid() < 0 ? -1 : fork();
        if (pid == 0)
            return 0;
        orphan = pid;
        _exit(EXIT_SUCCESS);
    }
    if (middle > 0)
        waitpid(middle, NULL, 0);
    return orphan;
}
// NOLINTEND(*vfork, clang-analyzer-unix.Vfork)

static void forget_signals(const sigset_t *which)
{
    while (sigtimedwait(which, NULL, &(struct timespec){ 0 }) > 0) {
    }
}

/* As fork() does, but the copy returns only if it is needed, once the next step has begun. */
static pid_t leave_checkpoint(int exec_pipe_fd, PyObject *inspect)
{
    size_t count;
    AUTO_FREE Position *positions = note_positions(&count);
    sigset_t signals;

    PyOS_BeforeFork();
    sigpending(&signals);

    bool child_had_ended = sigismember(&signals, SIGCHLD);
    pid_t pid = fork_orphan();
    if (pid != 0) {
        sigemptyset(&signals);
        sigaddset(&signals, SIGCHLD);
        if (!child_had_ended)
            forget_signals(&signals); /* it is from the double fork */
        PyOS_AfterFork_Parent();
        return pid;
    }

    await_takeover(exec_pipe_fd);
    sigfillset(&signals);
    forget_signals(&signals); /* they came from the step that has been undone */
    openmp_forget_threads();
    PyOS_AfterFork_Child();
    Py_DecRef(PyObject_CallFunctionObjArgs(inspect, NULL));
    PyErr_Clear();
    for (size_t i = 0; i < count; i++)
        lseek(positions[i].fd, positions[i].offset, SEEK_SET);
    return 0;
}

/* The program's threads work during the steps of other languages. */
static bool await_begin(int exec_pipe_fd)
{
    void *thread = PyEval_SaveThread();
    bool has_begun = step_await(exec_pipe_fd, STEP_BEGIN);

    PyEval_RestoreThread(thread);
    return has_begun;
}

void cloche_flush_streams(void)
{
    if (!first_stream) {
        fflush(NULL);
        return;
    }

    lock_streams();
    for (FILE *stream = first_stream(); stream; stream = next_stream(stream)) {
        if (ftrylockfile(stream) != 0)
            continue;
        if (__fpending(stream) > 0 &&
            (stream == stdout || stream == stderr || is_regular(fileno(stream))))
            fflush(stream);
        funlockfile(stream);
    }
    unlock_streams();
}

bool cloche_checkpoint(int exec_pipe_fd, int wait_status, PyObject *prepare, PyObject *inspect)
{
    bool has_taken_over = false;
    pid_t checkpoint = 0;
    sigset_t all;
    sigset_t saved;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &saved);
    if (wait_status >= 0 && !step_send(exec_pipe_fd, (KernelMessage){ KERNEL_DONE, wait_status }))
        _exit(EXIT_FAILURE);

    while (await_begin(exec_pipe_fd)) {
        Py_DecRef(PyObject_CallFunctionObjArgs(prepare, PyBool_FromLong(has_taken_over), NULL));
        PyErr_Clear();
        if ((checkpoint = leave_checkpoint(exec_pipe_fd, inspect)) != 0)
            break;
        has_taken_over = true;
    }
    if (!step_send(exec_pipe_fd,
                   (KernelMessage){ KERNEL_READY, checkpoint < 0 ? 0 : checkpoint }) ||
        !step_await(exec_pipe_fd, STEP_PROCEED))
        _exit(EXIT_FAILURE);

    sigprocmask(SIG_SETMASK, &saved, NULL);
    return has_taken_over;
}
