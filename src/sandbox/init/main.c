/*
 * cloche-init: PID 1 of one sandbox. It builds the sandbox, keeps the run to its time, and ends
 * it. The program can neither signal it nor read it, and it stays outside the run's cgroups, so
 * the run's limits never hit it. When it exits, the kernel kills whatever is left.
 *
 * For a session it stays, and does the same for each step.
 *
 * Started outside a PID namespace of its own, it builds a zygote's quarters and becomes the zygote.
 * Started with an argument, it is a session's steward.
 */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/command.h"
#include "sandbox/init/mounts.h"
#include "sandbox/init/network.h"
#include "sandbox/init/steps.h"
#include "sandbox/init/steward.h"
#include "sandbox/init/watchdog.h"
#include "sandbox/jail/capability.h"
#include "sandbox/jail/jail.h"
#include "sandbox/layout.h"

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

static int furnish(const Plan *plan, int *fds, Error *err)
{
    if (enter_namespaces(err) < 0 ||
        mounts_add_scratch(plan->disk, &fds[BUILT_WORKSPACE], &fds[BUILT_DISPLAYS], err) < 0 ||
        mounts_add_stage(plan->script, &fds[BUILT_STAGE], &fds[BUILT_FAULT], err) < 0)
        return error_return(err);
    return make_pipes(fds, err);
}

/*
 * Its script is the zygote shim, under the name that a run's script has, and its streams are
 * pipes: what the interpreter learns of both at start-up is then right for every run.
 */
static int become_zygote(const Plan *plan, int gate_fd, Error *err)
{
    int fds[BUILT_FD_COUNT];

    if (furnish(plan, fds, err) < 0)
        return error_return(err);

    AUTO_CLOSE int shim_fd = open(SANDBOX_ZYGOTE_SHIMS "/zygote.py", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int script_fd = openat(fds[BUILT_STAGE], STAGE_SCRIPT, O_WRONLY | O_CLOEXEC);
    if (shim_fd < 0 || script_fd < 0 || file_copy_fd(shim_fd, script_fd) < 0 ||
        chdir(SANDBOX_WORKSPACE) < 0)
        return error_errno(err, "put the zygote shim in place");

    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (dup2(fds[BUILT_PROGRAM_STDIN + stream], stream) < 0)
            return error_errno(err, "set up the zygote's streams");
    if (capability_drop_for_good(err) < 0)
        return error_return(err);
    return command_exec(gate_fd, err);
}

/* A resident leads a session of its own, or `kill 0` in one step would reach the others. */
static int fork_program(int socket_fd, bool is_resident, Error *err)
{
    pid_t pid = fork();

    if (pid < 0)
        return error_errno(err, "fork the program");
    if (pid == 0) {
        if (is_resident)
            setsid();
        if (jail_enter(&socket_fd, err) == 0)
            command_exec(JAIL_GATE_FD, err);
        _exit(message_send_failure(socket_fd, err));
    }
    return 0;
}

static int build(const Plan *plan, int program_fd, Error *err)
{
    int fds[BUILT_FD_COUNT];

    if (furnish(plan, fds, err) < 0 || mounts_add_kernel_views(err) < 0 ||
        network_set_up(&fds[BUILT_RESOLVER], err) < 0)
        return error_return(err);

    fds[BUILT_INIT] = process_open(getpid());
    if (fds[BUILT_INIT] < 0)
        return error_errno(err, "open a pidfd");
    fds[BUILT_PROCESSES] = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fds[BUILT_PROCESSES] < 0)
        return error_errno(err, "open /proc");
    if (message_send(HELPER_SOCKET_FD, MESSAGE_BUILT, NULL, fds, err) < 0)
        return error_return(err);
    message_close_fds(fds, BUILT_FD_COUNT);
    return program_fd < 0 ? 0 : fork_program(program_fd, false, err);
}

static MessageType await_message(void)
{
    cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1);
    return message_peek(HELPER_SOCKET_FD);
}

static int take_loans(Error *err)
{
    while (await_message() == MESSAGE_LEND) {
        AUTO_CLOSE int mount_fd = -1;
        Loan loan;

        if (message_receive(HELPER_SOCKET_FD, MESSAGE_LEND, &loan, &mount_fd, err) < 0 ||
            mounts_add_loan(&loan, mount_fd, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int resize(Plan *plan, DiskSize disk, Error *err)
{
    if (disk.bytes == plan->disk.bytes && disk.inodes == plan->disk.inodes)
        return 0;
    plan->disk = disk;
    return mounts_resize_scratch(disk, err);
}

static int start(Plan *plan, Watchdog *watchdog, Error *err)
{
    AUTO_CLOSE int listener_fd = -1;
    StartOrder order;

    if (take_loans(err) < 0 ||
        message_receive(HELPER_SOCKET_FD, MESSAGE_START, &order, NULL, err) < 0)
        return error_return(err);

    if (resize(plan, order.disk, err) < 0 || (order.flat && mounts_add_flat_inputs(err) < 0) ||
        mounts_add_outputs(err) < 0 ||
        (order.with_proxy && network_listen_for_proxy(&listener_fd, err) < 0) ||
        watchdog_start(watchdog, &order, err) < 0)
        return error_return(err);

    /* One harmless capability stays: a process with fewer can't lower this one's priority. */
    if (capability_keep(CAPABILITY(CAP_NET_BIND_SERVICE), err) < 0)
        return error_return(err);
    return order.is_under_way
               ? 0
               : message_send(HELPER_SOCKET_FD, MESSAGE_STARTED, NULL, &listener_fd, err);
}

/* Reaps children while waitpid() gives any. Returns whether the program was among them. */
static bool reap(int flags, pid_t program, Ending *ending)
{
    bool found = false;
    int status;
    pid_t pid;

    while ((pid = waitpid(-1, &status, flags | __WALL)) > 0) {
        if (pid == program) {
            ending->wait_status = status;
            program = 0;
            found = true;
        }
    }
    return found;
}

static EndCause wait_for_end(Watchdog *watchdog, int children_fd, Ending *ending)
{
    const StartOrder *order = &watchdog->order;
    struct pollfd fds[] = { { HELPER_SOCKET_FD, POLLIN, 0 }, { children_fd, POLLIN, 0 } };
    uint64_t deadline_ms = clock_now_ms() + order->wall_ms + 1;
    uint64_t check_ms =
        watchdog_is_needed(order) ? clock_now_ms() + WATCHDOG_PERIOD_MS : UINT64_MAX;

    for (;;) {
        struct signalfd_siginfo ignored;

        poll(fds, ARRAY_SIZE(fds), clock_left_ms(MIN(deadline_ms, check_ms)));
        if (read(children_fd, &ignored, sizeof(ignored)) > 0 && reap(WNOHANG, order->pid, ending))
            return END_BY_ITSELF;
        if (fds[0].revents)
            return END_CANCELLED;
        if (clock_now_ms() >= deadline_ms)
            return END_WALL;
        if (clock_now_ms() >= check_ms) {
            EndCause cause = watchdog_check(watchdog);
            if (cause != END_BY_ITSELF)
                return cause;
            check_ms = clock_now_ms() + WATCHDOG_PERIOD_MS;
        }
    }
}

static int see_through(Watchdog *watchdog, int children_fd, Error *err)
{
    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    Ending ending = { 0 };

    ending.cause = wait_for_end(watchdog, children_fd, &ending);
    ending.wall_us = clock_read_us(CLOCK_MONOTONIC) - began_us;

    /* What a program that met the process limit leaves behind is the only sign of that. */
    if (watchdog->order.processes && ending.cause == END_BY_ITSELF && ending.wait_status != 0)
        watchdog_count_leftovers(watchdog);

    /* No fork can outrun this, and every process here descends from init or was adopted by it. */
    kill(-1, SIGKILL);
    reap(0, ending.cause == END_BY_ITSELF ? 0 : watchdog->order.pid, &ending);
    watchdog_finish(watchdog, &ending);
    return message_send(HELPER_SOCKET_FD, MESSAGE_ENDED, &ending, NULL, err);
}

/* An input that the session's own files leave no place for is still in input/. */
static int start_step(Plan *plan, Steps *steps, Error *err)
{
    AUTO_CLOSE int listener_fd = -1;
    StartOrder order;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_START, &order, NULL, err) < 0 ||
        resize(plan, order.disk, err) < 0)
        return error_return(err);
    if (order.flat)
        mounts_add_flat_inputs(&(Error){ 0 });
    if ((order.with_proxy && network_listen_for_proxy(&listener_fd, err) < 0) ||
        message_send(HELPER_SOCKET_FD, MESSAGE_STARTED, NULL, &listener_fd, err) < 0)
        return error_return(err);
    fd_close(&listener_fd);
    return steps_take(steps, &order, err);
}

static int obey_in_session(Plan *plan, Steps *steps, Error *err)
{
    AUTO_CLOSE int fd = -1;
    Adoption adoption;

    switch (await_message()) {
    case MESSAGE_LEND:
        return take_loans(err);
    case MESSAGE_SPAWN:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_SPAWN, NULL, &fd, err) < 0)
            return error_return(err);
        return fork_program(fd, true, err);
    case MESSAGE_ADOPT:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_ADOPT, &adoption, &fd, err) < 0)
            return error_return(err);
        return steps_adopt(steps, adoption, TAKE_FD(fd), err);
    default:
        return start_step(plan, steps, err);
    }
}

/* It keeps its capabilities, for later mounts and residents. Only a shell reads a script by name.
 */
static int hold_session(Plan *plan, int children_fd, Error *err)
{
    SessionOrder limits;
    Steps steps;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_SESSION, &limits, NULL, err) < 0 ||
        mounts_rename_script(plan->script, "main.sh", err) < 0 ||
        steps_init(&steps, limits, children_fd, err) < 0 ||
        message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);
    while (obey_in_session(plan, &steps, err) == 0) {
    }
    return error_return(err);
}

static int live(Error *err)
{
    AUTO_CLOSE int attached_fd = -1;
    Watchdog watchdog;
    sigset_t children;
    Plan plan;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_PLAN, &plan, &attached_fd, err) < 0)
        return error_return(err);
    if (getpid() != 1)
        return become_zygote(&plan, attached_fd, err);

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    AUTO_CLOSE int children_fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children_fd < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(err, "set up init");

    if (build(&plan, attached_fd, err) < 0)
        return error_return(err);
    fd_close(&attached_fd);
    if (await_message() == MESSAGE_SESSION)
        return hold_session(&plan, children_fd, err);
    if (start(&plan, &watchdog, err) < 0 || see_through(&watchdog, children_fd, err) < 0)
        return error_return(err);

    /* Taking the namespaces down is work, and Cloche chooses when it is least in the way. */
    poll(&(struct pollfd){ .fd = HELPER_SOCKET_FD, .events = POLLRDHUP }, 1, -1);
    return 0;
}

int main(int argc, char **argv)
{
    Error err;

    (void)argv;
    if (argc > 1)
        return steward_serve();
    return live(&err) < 0 ? message_send_failure(HELPER_SOCKET_FD, &err) : EXIT_SUCCESS;
}
