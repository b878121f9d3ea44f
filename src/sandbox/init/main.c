/*
 * cloche-init: one sandbox's first process. It builds the sandbox, keeps the run to its time, and
 * ends it. The program can neither signal it nor read it, and it stays outside the run's cgroups,
 * so the run's limits never hit it.
 *
 * For a session it stays, and does the same for each step. It may also be asked to become a zygote.
 * Started with an argument, it is a session's shell kernel.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/process.h"
#include "sandbox/confine/capability.h"
#include "sandbox/confine/confine.h"
#include "sandbox/exec_pipe.h"
#include "sandbox/init/expose_inputs.h"
#include "sandbox/init/session_steps.h"
#include "sandbox/init/setup.h"
#include "sandbox/init/shell_kernel.h"
#include "sandbox/init/supervise.h"
#include "sandbox/init/watchdog.h"
#include "sandbox/isolation_helpers.h"

/* A kernel leads a session of its own, or `kill 0` in one step would reach the others. */
static int fork_program(int socket_fd, bool is_kernel, Error *err)
{
    pid_t pid = fork();

    if (pid < 0)
        return error_errno(err, "fork the program");
    if (pid == 0) {
        if (is_kernel)
            setsid();
        if (confine_process(&socket_fd, &(SlotRoot){ 0 }, err) == 0)
            command_exec(CONFINE_EXEC_PIPE_FD, err);
        _exit(message_send_failure(socket_fd, err));
    }
    return 0;
}

static int build(const InitSpec *spec, const Slot *slot, int program_fd, Error *err)
{
    int fds[INIT_FD_COUNT] = { [INIT_FD_DNS_STUB] = -1 };

    if (setup_sandbox(spec, slot, fds, err) < 0)
        return error_return(err);

    fds[INIT_FD_PIDFD] = process_open(getpid());
    if (fds[INIT_FD_PIDFD] < 0)
        return error_errno(err, "open a pidfd");
    fds[INIT_FD_PROC] = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fds[INIT_FD_PROC] < 0)
        return error_errno(err, "open /proc");
    if (message_send(HELPER_SOCKET_FD, MESSAGE_INIT_READY, slot, fds, err) < 0)
        return error_return(err);
    message_close_fds(fds, INIT_FD_COUNT);
    return program_fd < 0 ? 0 : fork_program(program_fd, false, err);
}

static MessageType await_message(void)
{
    cancel_wait(CANCEL_NEVER, HELPER_SOCKET_FD, -1);
    return message_peek(HELPER_SOCKET_FD);
}

static int take_input_mounts(const InitOps *ops, Error *err)
{
    while (await_message() == MESSAGE_BIND_INPUT && ops->add_input_mount) {
        AUTO_CLOSE int mount_fd = -1;
        InputMount mount;

        if (message_receive(HELPER_SOCKET_FD, MESSAGE_BIND_INPUT, &mount, &mount_fd, err) < 0 ||
            ops->add_input_mount(&mount, mount_fd, err) < 0)
            return error_return(err);
    }
    return 0;
}

typedef struct Start {
    StartRequest request;
    int exec_pipe_fd;
    int listener_fd;
} Start;

/* What a run and a step both begin with. After a failure, init's exit closes the descriptors. */
static int receive_start(InitSpec *spec, const Slot *slot, Start *ret_start, Error *err)
{
    const InitOps *ops = isolation_init_ops(spec->runtime_dir.mode);

    ret_start->listener_fd = -1;
    if (take_input_mounts(ops, err) < 0 ||
        message_receive(HELPER_SOCKET_FD, MESSAGE_START, &ret_start->request,
                        &ret_start->exec_pipe_fd, err) < 0)
        return error_return(err);

    DiskSize disk = ret_start->request.disk;
    if (ops->resize_disk && (disk.bytes != spec->disk.bytes || disk.inodes != spec->disk.inodes) &&
        ops->resize_disk(disk, err) < 0)
        return error_return(err);
    spec->disk = disk;
    return ret_start->request.with_proxy ? ops->listen_for_proxy(slot, &ret_start->listener_fd, err)
                                         : 0;
}

/* Only when every limit is in force. Connections wait until the proxy has the listener. */
static int release(const Start *start, uint64_t now_us, Error *err)
{
    AUTO_CLOSE int exec_pipe_fd = start->exec_pipe_fd;
    AUTO_CLOSE int listener_fd = start->listener_fd;

    if (exec_pipe_fd >= 0 && command_release(exec_pipe_fd, err) < 0)
        return error_return(err);
    return message_send(HELPER_SOCKET_FD, MESSAGE_STARTED, &now_us, &listener_fd, err);
}

typedef struct Program {
    pid_t pid; /* 0 once it has been reaped */
    int wait_status;
    Freezer freezer;
} Program;

static void note_exit(void *context, pid_t pid, int wait_status)
{
    Program *program = context;

    if (pid != program->pid || WIFSTOPPED(wait_status))
        return;
    program->pid = 0;
    program->wait_status = wait_status;
}

static bool has_ended(void *context)
{
    Program *program = context;

    freezer_reap(&program->freezer);
    return program->pid == 0;
}

static int wait_for_run(Watchdog *watchdog, uint64_t began_us, int children_fd, Error *err)
{
    Program program = { watchdog->request.pid,
                        .freezer = { watchdog->slot, children_fd, note_exit, &program } };
    Supervision supervision = { watchdog->request.wall_ms, POLLIN, &program.freezer,
                                .is_over = has_ended, .context = &program };
    ExitInfo exit_info = { .cause = supervise(watchdog, &supervision) };
    int status;

    exit_info.wall_us = clock_read_us(CLOCK_MONOTONIC) - began_us - supervision.waited_us;

    /* What a program that met the process limit leaves behind is the only sign of that. */
    if (watchdog->request.processes && exit_info.cause == EXITED_BY_ITSELF &&
        program.wait_status != 0)
        watchdog_count_leftovers(watchdog);

    /* Every one of them descends from init or was adopted by it. */
    isolation_init_ops(watchdog->slot->mode)->kill_all();
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;)
        note_exit(&program, pid, status);
    exit_info.wait_status = program.wait_status;
    watchdog_finish(watchdog, &exit_info);
    return message_send(HELPER_SOCKET_FD, MESSAGE_ENDED, &exit_info, NULL, err);
}

/* To freeze a run takes the capabilities that a session's init has. */
static int serve_run(InitSpec *spec, const Slot *slot, int children_fd, Error *err)
{
    Watchdog watchdog;
    Start start;

    if (receive_start(spec, slot, &start, err) < 0 ||
        (start.request.flat && expose_flat_inputs(slot, err) < 0) ||
        expose_outputs(slot, err) < 0 || (start.request.shows_data && expose_data(slot, err) < 0) ||
        (start.request.copies_inputs && expose_copies(slot, err) < 0) ||
        watchdog_start(&watchdog, slot, &start.request, err) < 0 ||
        (!start.request.freezes_while_waiting &&
         capability_keep(isolation_init_ops(slot->mode)->capabilities, err) < 0))
        return error_return(err);

    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    return release(&start, began_us, err) < 0 ? error_return(err)
                                              : wait_for_run(&watchdog, began_us, children_fd, err);
}

/* An input that the session's own files leave no place for is still in input/. */
static int serve_step(InitSpec *spec, Steps *steps, Error *err)
{
    Start start;

    if (receive_start(spec, steps->watchdog.slot, &start, err) < 0)
        return error_return(err);
    if (start.request.flat)
        expose_flat_inputs(steps->watchdog.slot, &(Error){ 0 });
    if (start.request.shows_data)
        expose_data(steps->watchdog.slot, &(Error){ 0 });
    return release(&start, 0, err) < 0 ? error_return(err) : steps_take(steps, &start.request, err);
}

static int serve_session_request(InitSpec *spec, Steps *steps, Error *err)
{
    AUTO_CLOSE int fd = -1;
    Adoption adoption;
    bool or_daemon;

    if (take_input_mounts(isolation_init_ops(spec->runtime_dir.mode), err) < 0)
        return error_return(err);
    switch (await_message()) {
    case MESSAGE_SPAWN:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_SPAWN, NULL, &fd, err) < 0)
            return error_return(err);
        return fork_program(fd, true, err);
    case MESSAGE_ADOPT:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_ADOPT, &adoption, &fd, err) < 0)
            return error_return(err);
        return steps_adopt(steps, adoption, TAKE_FD(fd), err);
    case MESSAGE_END_PROCESSES:
        if (message_receive(HELPER_SOCKET_FD, MESSAGE_END_PROCESSES, &or_daemon, NULL, err) < 0)
            return error_return(err);
        return steps_end_processes(steps, or_daemon, err);
    default:
        return serve_step(spec, steps, err);
    }
}

/* It keeps its capabilities, for later mounts and kernels. Only a shell reads a script by name. */
static int serve_session(InitSpec *spec, const Slot *slot, int children_fd, Error *err)
{
    SessionRequest limits;
    Steps steps;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_SESSION, &limits, NULL, err) < 0 ||
        expose_script_as(slot, spec->script, "main.sh", err) < 0 ||
        steps_init(&steps, slot, limits, children_fd, err) < 0 ||
        message_send(HELPER_SOCKET_FD, MESSAGE_READY, NULL, NULL, err) < 0)
        return error_return(err);
    while (serve_session_request(spec, &steps, err) == 0) {
    }
    return error_return(err);
}

/*
 * What the launcher or a zygote ignores must not reach a program. Not with signal(), which refuses
 * the C library's own two signals, though posix_spawn() leaves those ignored.
 */
static void reset_signals(void)
{
    static const uint64_t default_action[4];

    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof(uint64_t));
}

static int serve(Slot *slot, Error *err)
{
    AUTO_CLOSE int attached_fd = -1;
    sigset_t children;
    InitSpec spec;

    if (message_receive(HELPER_SOCKET_FD, MESSAGE_INIT_SPEC, &spec, &attached_fd, err) < 0)
        return error_return(err);

    const InitOps *ops = isolation_init_ops(spec.runtime_dir.mode);
    slot->mode = spec.runtime_dir.mode;
    if (ops->claim && ops->claim(&spec, slot, err) < 0)
        return error_return(err);
    if (spec.for_zygote) {
        setup_zygote(&spec, slot, attached_fd, err);
        _exit(message_send_failure(HELPER_SOCKET_FD, err)); /* the slot is its parent's to leave */
    }

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    AUTO_CLOSE int children_fd = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    if (children_fd < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(err, "set up init");

    if (build(&spec, slot, attached_fd, err) < 0)
        return error_return(err);
    fd_close(&attached_fd);
    if (await_message() == MESSAGE_SESSION)
        return serve_session(&spec, slot, children_fd, err);
    if (serve_run(&spec, slot, children_fd, err) < 0)
        return error_return(err);

    /* Taking the sandbox down is work, and Cloche chooses when it is least in the way. */
    poll(&(struct pollfd){ .fd = HELPER_SOCKET_FD, .events = POLLRDHUP }, 1, -1);
    return 0;
}

int main(int argc, char **argv)
{
    Slot slot = { 0 };
    Error err;

    (void)argv;
    if (argc > 1)
        return shell_kernel_serve();
    reset_signals();

    int code = serve(&slot, &err) < 0 ? message_send_failure(HELPER_SOCKET_FD, &err) : EXIT_SUCCESS;
    const InitOps *ops = isolation_init_ops(slot.mode);
    return ops->leave ? ops->leave(&slot, code) : code;
}
