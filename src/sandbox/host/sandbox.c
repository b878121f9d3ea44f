#include "sandbox/host/sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/fs_owner.h"
#include "base/process.h"
#include "sandbox/host/zygote_client.h"
#include "sandbox/layout.h"

enum {
    BYTES_PER_INODE = 4096,
    SPARE_INODES = 256,
    STARTUP_TIMEOUT_MS = 60000,
};

DiskSize sandbox_disk_size(const Sandbox *sandbox, const SandboxLimits *limits)
{
    /* Empty files take no blocks but do take memory. The flat layout needs one for each input. */
    uint64_t extra = sandbox->staged_entries > SPARE_INODES / 2 ? sandbox->staged_entries : 0;

    return (DiskSize){ limits->disk_bytes,
                       limits->disk_bytes / BYTES_PER_INODE + SPARE_INODES + extra };
}

static int request_init(Sandbox *sandbox, Launcher *launcher, const SandboxSpec *spec,
                        int program_fd, Error *err)
{
    InitSpec init = { .disk = sandbox_disk_size(sandbox, spec->limits),
                      .runtime_dir = sandbox->runtime_dir };
    const int *attached_fd = spec->zygote_fd < 0 ? &program_fd : NULL;
    AUTO_CLOSE int theirs = -1;

    snprintf(init.script, sizeof(init.script), "%s", spec->script);
    if (launcher_socket_pair(SOCK_SEQPACKET, &sandbox->init_socket_fd, &theirs, err) < 0 ||
        message_send(sandbox->init_socket_fd, MESSAGE_INIT_SPEC, &init, attached_fd, err) < 0)
        return error_return(err);

    /* Without a PID namespace, an init can adopt no program but its own child. */
    if (spec->zygote_fd >= 0 && !sandbox->mode->has_pid_namespace)
        return zygote_fork(spec->zygote_fd, &sandbox->runtime_dir, theirs, program_fd, err);
    return launcher_start_init(launcher, false, theirs, err);
}

static int build(Sandbox *sandbox, Launcher *launcher, const SandboxSpec *spec, int *confine_fds,
                 Error *err)
{
    AUTO_CLOSE int program_fd = -1;
    Slot slot;

    if (launcher_socket_pair(SOCK_SEQPACKET, &sandbox->program_socket_fd, &program_fd, err) < 0 ||
        request_init(sandbox, launcher, spec, program_fd, err) < 0)
        return error_return(err);

    /* Init is at work meanwhile. */
    if (cgroup_make(&sandbox->cgroup, launcher_cgroups(launcher), err) < 0 ||
        cgroup_open_members(&sandbox->cgroup, confine_fds + CONFINE_CGROUPS, err) < 0 ||
        cgroup_limit(&sandbox->cgroup, spec->limits->memory_bytes, spec->limits->processes, err) <
            0 ||
        launcher_await_start(launcher, sandbox->init_socket_fd, CANCEL_NEVER, err) < 0)
        return error_return(err);
    if (message_receive(sandbox->init_socket_fd, MESSAGE_INIT_READY, &slot, sandbox->fds, err) < 0)
        return launcher_explain(launcher, err);

    sandbox->run_uid = slot.id;
    sandbox->slot_root = slot.path;
    if (spec->zygote_fd < 0 || !sandbox->mode->has_pid_namespace)
        return 0;
    return zygote_fork(spec->zygote_fd, &sandbox->runtime_dir, sandbox->fds[INIT_FD_PIDFD],
                       program_fd, err);
}

ConfineRequest sandbox_confine_request(const Sandbox *sandbox)
{
    return (ConfineRequest){ !cgroup_has(&sandbox->cgroup, CONTROLLER_MEMORY),
                             { sandbox->runtime_dir.mode, sandbox->run_uid, sandbox->slot_root },
                             sandbox->runtime_dir };
}

int sandbox_receive_program(Sandbox *sandbox, int socket_fd, KernelId place, Error *err)
{
    if (message_receive(socket_fd, MESSAGE_CONFINED, &sandbox->program, &sandbox->listener_fd,
                        err) < 0)
        return error_return(err);
    if (sandbox->mode->has_pid_namespace)
        return 0;

    /* A rule for its folder in the host's /proc holds only while that is in the kernel's cache. */
    AUTO_FREE char *name = alloc_printf("%d", sandbox->program.pid);
    fd_close(&sandbox->pinned_fds[place]);
    sandbox->pinned_fds[place] = openat(sandbox->fds[INIT_FD_PROC], name, O_PATH | O_CLOEXEC);
    return 0;
}

static int confine_program(Sandbox *sandbox, Launcher *launcher, const SandboxSpec *spec,
                           int *confine_fds, Error *err)
{
    ConfineRequest request = sandbox_confine_request(sandbox);
    AUTO_CLOSE int first_exec_pipe_fd = -1;

    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        confine_fds[CONFINE_STDIN + stream] = TAKE_FD(sandbox->fds[INIT_FD_PROGRAM_STDIN + stream]);

    int run_exec_pipe = spec->early ? CONFINE_SECOND_EXEC_PIPE : CONFINE_EXEC_PIPE;
    if (launcher_socket_pair(SOCK_STREAM, &sandbox->exec_pipe_fd, &confine_fds[run_exec_pipe],
                             err) < 0)
        return error_return(err);
    if (spec->early && launcher_socket_pair(SOCK_STREAM, &first_exec_pipe_fd,
                                            &confine_fds[CONFINE_EXEC_PIPE], err) < 0)
        return error_return(err);

    /* A program that could not get into the sandbox has hung up, after sending why. */
    int status =
        message_send(sandbox->program_socket_fd, MESSAGE_CONFINE, &request, confine_fds, err);
    if (status < 0 && status != -ERROR_HUNG_UP)
        return status;
    if ((spec->zygote_fd >= 0 &&
         launcher_await_start(launcher, sandbox->program_socket_fd, CANCEL_NEVER, err) < 0) ||
        sandbox_receive_program(sandbox, sandbox->program_socket_fd, 0, err) < 0)
        return error_return(err);
    return spec->early ? command_send(spec->early, &first_exec_pipe_fd, err) : 0;
}

CallOrigin sandbox_as_origin(Sandbox *sandbox)
{
    return (CallOrigin){ sandbox->mode, sandbox->run_uid, sandbox->slot_root.text,
                         &sandbox->network };
}

int sandbox_await_interpreter(Sandbox *sandbox, Error *err)
{
    AUTO(event_list_free) EventList before_the_run = { 0 };
    struct pollfd fds[] = { { sandbox->exec_pipe_fd, POLLIN, 0 },
                            { sandbox->listener_fd, POLLIN, 0 } };
    char ready;

    while (poll(fds, ARRAY_SIZE(fds), STARTUP_TIMEOUT_MS) > 0 && !fds[0].revents &&
           fds[1].revents == POLLIN)
        seccomp_notify_serve(sandbox_as_origin(sandbox), sandbox->listener_fd,
                             &(ProxyRoute){ .proxy_fd = -1 }, &before_the_run, &(FastExit){ 0 });
    if (recv(sandbox->exec_pipe_fd, &ready, 1, MSG_DONTWAIT) != 1)
        return error_set(err, ERROR_FAILED,
                         "the interpreter did not get as far as waiting for a run");
    return 0;
}

int sandbox_note_consulted(Sandbox *sandbox, int zygote_fd, Error *err)
{
    Footprint footprint;

    if (!message_peek_body(zygote_fd, MESSAGE_LOADED, &footprint))
        return error_set(err, ERROR_HUNG_UP, "the zygote has ended");
    sandbox->consulted = footprint.consulted;
    return 0;
}

int sandbox_new(Launcher *launcher, const SandboxSpec *spec, Sandbox **ret_sandbox, Error *err)
{
    Sandbox *sandbox = alloc_zeroed(sizeof(*sandbox));
    int confine_fds[CONFINE_FD_COUNT];

    sandbox->init_socket_fd = sandbox->program_socket_fd = -1;
    sandbox->exec_pipe_fd = sandbox->listener_fd = -1;
    memset(sandbox->fds, -1, sizeof(sandbox->fds));
    memset(sandbox->kernel_fds, -1, sizeof(sandbox->kernel_fds));
    memset(sandbox->pinned_fds, -1, sizeof(sandbox->pinned_fds));
    sandbox->runtime_dir = *launcher_runtime_dir(launcher);
    sandbox->mode = isolation_mode(sandbox->runtime_dir.mode);
    sandbox->warm = spec->zygote_fd >= 0 || spec->early;

    memset(confine_fds, -1, sizeof(confine_fds));
    int status = build(sandbox, launcher, spec, confine_fds, err);
    if (status == 0)
        status = confine_program(sandbox, launcher, spec, confine_fds, err);
    message_close_fds(confine_fds, CONFINE_FD_COUNT);
    if (status == 0 && sandbox->warm)
        status = sandbox_await_interpreter(sandbox, err);
    if (status == 0 && spec->zygote_fd >= 0)
        status = sandbox_note_consulted(sandbox, spec->zygote_fd, err);
    if (status < 0) {
        sandbox_free(sandbox);
        return error_wrap(err, "build a sandbox");
    }
    *ret_sandbox = sandbox;
    return 0;
}

int sandbox_probe(Launcher *launcher, const SandboxLimits *limits, Error *err)
{
    Sandbox *sandbox;

    if (sandbox_new(launcher, &(SandboxSpec){ "main.sh", limits, -1, NULL }, &sandbox, err) < 0) {
        launcher_mark_failed(launcher);
        return error_return(err);
    }
    sandbox_free(sandbox);
    return 0;
}

void sandbox_kill(Sandbox *sandbox)
{
    if (sandbox->readiness == READINESS_PREWARMING)
        cgroup_yield(&sandbox->cgroup, false); /* dying takes CPU too */

    /* The death of such an init would end nothing. It takes a hang-up as the request to clean up.
     */
    if (!sandbox->mode->has_pid_namespace) {
        shutdown(sandbox->program_socket_fd, SHUT_RDWR);
        shutdown(sandbox->init_socket_fd, SHUT_RDWR);
    } else if (sandbox->fds[INIT_FD_PIDFD] >= 0) {
        process_signal(sandbox->fds[INIT_FD_PIDFD], SIGKILL);
    }
}

void sandbox_free(Sandbox *sandbox)
{
    if (!sandbox)
        return;

    /* Init is the last of its sandbox to go, and only then can the cgroup be removed. */
    sandbox_kill(sandbox);
    if (sandbox->fds[INIT_FD_PIDFD] >= 0)
        cancel_wait(CANCEL_NEVER, sandbox->fds[INIT_FD_PIDFD], -1);
    fd_close(&sandbox->init_socket_fd);
    fd_close(&sandbox->program_socket_fd);
    fd_close(&sandbox->exec_pipe_fd);
    fd_close(&sandbox->listener_fd);
    message_close_fds(sandbox->fds, INIT_FD_COUNT);
    message_close_fds(sandbox->kernel_fds, KERNEL_ID_COUNT);
    message_close_fds(sandbox->pinned_fds, KERNEL_ID_COUNT);
    cgroup_remove(&sandbox->cgroup);
    strlist_free(&sandbox->resolved_names);
    dns_clients_free(&sandbox->network.dns_clients);
    free(sandbox);
}

bool sandbox_is_alive(const Sandbox *sandbox)
{
    struct pollfd fds[] = { { sandbox->init_socket_fd, POLLIN, 0 },
                            { sandbox->exec_pipe_fd, POLLIN, 0 } };

    return poll(fds, ARRAY_SIZE(fds), 0) == 0;
}

int sandbox_begin_prewarm(Sandbox *sandbox, uint64_t bytes)
{
    cgroup_read(&sandbox->cgroup, STAT_MEMORY_BYTES, &sandbox->plain_bytes);
    if (cgroup_precharge(&sandbox->cgroup, bytes, &(Error){ 0 }) < 0)
        return -ERROR_FAILED;

    sandbox->readiness = READINESS_PREWARMING;
    cgroup_yield(&sandbox->cgroup, true);
    return send(sandbox->exec_pipe_fd, &(char){ EXEC_PIPE_PREWARM }, 1, MSG_NOSIGNAL) == 1
               ? 0
               : -ERROR_FAILED;
}

int sandbox_end_prewarm(Sandbox *sandbox)
{
    ssize_t got = recv(sandbox->exec_pipe_fd, &(char){ 0 }, 1, MSG_DONTWAIT);
    uint64_t bytes;

    if (got != 1)
        return got < 0 && errno == EAGAIN ? -ERROR_BUSY : -ERROR_FAILED;

    sandbox->readiness = READINESS_PREWARMED;
    cgroup_yield(&sandbox->cgroup, false);
    if (!cgroup_read(&sandbox->cgroup, STAT_MEMORY_BYTES, &bytes))
        return 0;
    return cgroup_precharge(&sandbox->cgroup, bytes - MIN(bytes, sandbox->plain_bytes),
                            &(Error){ 0 });
}

/* Root does not exist in a sandbox's tmpfs, and elsewhere the owner marks an input. */
static Owner stage_owner(const Sandbox *sandbox)
{
    struct stat stage = { .st_uid = NOBODY_ID, .st_gid = NOBODY_ID };

    fstat(sandbox->fds[INIT_FD_STAGE], &stage);
    return (Owner){ stage.st_uid, stage.st_gid };
}

int sandbox_put_file(const Sandbox *sandbox, const char *name, Bytes content, Error *err)
{
    int stage_fd = sandbox->fds[INIT_FD_STAGE];
    AUTO_CLOSE int fd = openat(stage_fd, name, O_WRONLY | O_TRUNC | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT) {
        AUTO(owner_resume) Owner saved = owner_become(stage_owner(sandbox));
        fd = file_create(stage_fd, name, 0644);
    }
    return fd < 0 || file_write_fd(fd, content) < 0 ? error_errno(err, "stage the %s", name) : 0;
}

int sandbox_put_fifo(const Sandbox *sandbox, const char *name, Error *err)
{
    AUTO(owner_resume) Owner saved = owner_become(stage_owner(sandbox));
    int stage_fd = sandbox->fds[INIT_FD_STAGE];

    if (mkfifoat(stage_fd, name, 0644) < 0 ? errno != EEXIST
                                           : fchmodat(stage_fd, name, 0644, 0) < 0)
        return error_errno(err, "stage the %s", name);
    return 0;
}

int sandbox_put_link(const Sandbox *sandbox, const char *name, const char *target, Error *err)
{
    AUTO(owner_resume) Owner saved = owner_become(stage_owner(sandbox));
    int stage_fd = sandbox->fds[INIT_FD_STAGE];

    if (symlinkat(target, stage_fd, "draft") < 0 || renameat(stage_fd, "draft", stage_fd, name) < 0)
        return error_errno(err, "stage the %s", name);
    return 0;
}

static void count_entries(Sandbox *sandbox, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        sandbox->staged_entries++;
}

static int make_input(Sandbox *sandbox, const char *folder, const char *name, const char *alias)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, name);
    AUTO_FREE char *other = alias ? alloc_printf(STAGE_ALIAS "/%s", alias) : NULL;
    int stage_fd = sandbox->fds[INIT_FD_STAGE];

    /* Removing a file also takes away a mount that covers it. */
    if (!sandbox->is_session || unlinkat(stage_fd, path, 0) < 0)
        count_entries(sandbox, path);
    AUTO_CLOSE int fd =
        file_make_parents(stage_fd, path, 0755) < 0 ? -1 : file_create(stage_fd, path, 0644);
    if (fd < 0 || !other)
        return TAKE_FD(fd);

    count_entries(sandbox, other);
    if (file_make_parents(stage_fd, other, 0755) < 0 ||
        (linkat(stage_fd, path, stage_fd, other, 0) < 0 && errno != EEXIST))
        return -1;
    return TAKE_FD(fd);
}

int sandbox_create_input(Sandbox *sandbox, const char *folder, const char *name, const char *alias,
                         int *ret_fd, Error *err)
{
    AUTO(owner_resume) Owner saved = owner_become(stage_owner(sandbox));

    sandbox->has_new_inputs = true;
    *ret_fd = make_input(sandbox, folder, name, alias);
    return *ret_fd < 0 ? error_errno(err, "stage the input %s", name) : 0;
}

int sandbox_bind_input(Sandbox *sandbox, const char *folder, const char *name, const char *alias,
                       int mount_fd, Error *err)
{
    InputMount mount = { 0 };

    if (snprintf(mount.path, sizeof(mount.path), "%s/%s", folder, name) >=
            (int)sizeof(mount.path) ||
        (alias && snprintf(mount.alias, sizeof(mount.alias), STAGE_ALIAS "/%s", alias) >=
                      (int)sizeof(mount.alias)))
        return error_set(err, ERROR_TOO_LARGE, "the name of %s is too long", name);
    return message_send(sandbox->init_socket_fd, MESSAGE_BIND_INPUT, &mount, &mount_fd, err);
}
