#include "sandbox/exec_pipe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/ipc.h"
#include "sandbox/layout.h"

/* It has come closed on exec, and may be in its place already. */
static int adopt_scratch(int fd, rlim_t bytes)
{
    return dup2(fd, SANDBOX_SCRATCH_FD) < 0 || fcntl(SANDBOX_SCRATCH_FD, F_SETFD, 0) < 0
               ? -1
               : setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, bytes });
}

/* Before execve(), which leaves room for the stack by this limit. */
static int limit_stack(rlim_t bytes)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_STACK, &limit) < 0)
        return -1;
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    return setrlimit(RLIMIT_STACK, &limit);
}

static uint64_t take_number(Bytes *rest)
{
    Bytes digits = bytes_split(rest, '\0');

    return digits.size ? strtoull(digits.data, NULL, 10) : 0;
}

void command_pack(const Command *command, Buffer *wire)
{
    strlist_pack(&command->argv, wire);
    strlist_pack(&command->env, wire);
    if (command->folder || command->scratch_bytes || command->stack_bytes)
        buffer_printf(wire, "%s%c%" PRIu64 "%c%" PRIu64 "%c",
                      command->folder ? command->folder : "", '\0', command->scratch_bytes, '\0',
                      command->stack_bytes, '\0');
}

int command_write(const Command *command, int exec_pipe_fd, Error *err)
{
    AUTO(buffer_free) Buffer wire = { 0 };
    IpcFds scratch = { .items = { command->scratch_fd }, .count = command->scratch_bytes > 0 };

    command_pack(command, &wire);
    for (Bytes rest = buffer_bytes(&wire); rest.size; scratch.count = 0) {
        ssize_t sent = ipc_send(exec_pipe_fd, rest, &scratch, 0);
        if (sent < 0)
            return error_errno_as(err, error_kind_of_socket(errno),
                                  "hand the program its arguments");
        rest = bytes_skip(rest, (size_t)sent);
    }
    return 0;
}

int command_release(int exec_pipe_fd, Error *err)
{
    if (send(exec_pipe_fd, &(char){ EXEC_PIPE_RELEASE }, 1, MSG_NOSIGNAL) < 0 &&
        error_kind_of_socket(errno) != ERROR_HUNG_UP)
        return error_errno(err, "release the program");

    /* Closing would not do: a process that is being spawned may hold a copy for a moment. */
    shutdown(exec_pipe_fd, SHUT_WR);
    return 0;
}

int command_send(const Command *command, int *exec_pipe_fd, Error *err)
{
    AUTO_CLOSE int fd = fd_take(exec_pipe_fd);

    return command_write(command, fd, err) < 0 ? error_return(err) : command_release(fd, err);
}

int command_read(int exec_pipe_fd, Buffer *wire, Error *err)
{
    if (file_read_fd(exec_pipe_fd, MAX_COMMAND_BYTES, wire) < 0)
        return error_errno(err, "read the program's arguments");
    if (wire->size < 2 || wire->data[wire->size - 2] != '\0' ||
        wire->data[wire->size - 1] != EXEC_PIPE_RELEASE)
        return error_set(err, ERROR_HUNG_UP, "the program was never released");
    wire->data[--wire->size] = '\0';
    return 0;
}

int command_exec(int exec_pipe_fd, Error *err)
{
    AUTO(buffer_free) Buffer wire = { 0 };
    IpcFds scratch;
    ssize_t got = ipc_receive(exec_pipe_fd, buffer_reserve(&wire, 1), 1, 0, &scratch);

    buffer_commit(&wire, got > 0);
    if (got < 0)
        return error_errno(err, "read the program's arguments");
    if (command_read(exec_pipe_fd, &wire, err) < 0)
        return error_return(err);
    return command_become(buffer_bytes(&wire), scratch.count ? scratch.items[0] : -1, err);
}

int command_become(Bytes wire, int scratch_fd, Error *err)
{
    AUTO(command_free) Command command = { 0 };
    Bytes rest = wire;

    if (!strlist_unpack(&rest, &command.argv) || !strlist_unpack(&rest, &command.env) ||
        !command.argv.count || !command.env.count)
        return error_set(err, ERROR_PROTOCOL, "the program's arguments were cut short");

    Bytes folder = bytes_split(&rest, '\0');
    if (folder.size && chdir(folder.data) < 0) {
        error_format(err, ERROR_INPUT, errno, "enter the working_dir %s", folder.data);
        return error_return(err);
    }
    command.scratch_bytes = take_number(&rest);
    command.stack_bytes = take_number(&rest);
    if (scratch_fd >= 0 && adopt_scratch(scratch_fd, command.scratch_bytes) < 0)
        return error_errno(err, "set up the scratch file");
    if (command.stack_bytes && limit_stack(command.stack_bytes) < 0)
        return error_errno(err, "set the stack's limit");
    execve(command.argv.items[0], command.argv.items, command.env.items);
    return error_errno(err, "start %s inside the sandbox", command.argv.items[0]);
}

void command_free(Command *command)
{
    strlist_free(&command->argv);
    strlist_free(&command->env);
    free(TAKE_PTR(command->folder));
}
