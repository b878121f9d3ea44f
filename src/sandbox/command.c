#include "sandbox/command.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/file.h"

#include "sandbox/layout.h"

/* One byte of the stream, with room for a descriptor. */
typedef struct Parcel {
    struct msghdr header;
    struct iovec byte;
    union {
        char room[CMSG_SPACE(sizeof(int))];
        size_t aligned;
    } control;
} Parcel;

static struct cmsghdr *parcel_wrap(Parcel *parcel, char *byte)
{
    *parcel = (Parcel){ .byte = { byte, 1 } };
    parcel->header = (struct msghdr){
        .msg_iov = &parcel->byte,
        .msg_iovlen = 1,
        .msg_control = &parcel->control,
        .msg_controllen = sizeof(parcel->control),
    };
    return (struct cmsghdr *)(void *)&parcel->control;
}

static int send_scratch(int gate_fd, char first_byte, int scratch_fd)
{
    Parcel parcel;
    struct cmsghdr *control = parcel_wrap(&parcel, &first_byte);

    *control = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
                                 .cmsg_level = SOL_SOCKET,
                                 .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(control), &scratch_fd, sizeof(int));
    return (int)TEMP_FAILURE_RETRY(sendmsg(gate_fd, &parcel.header, MSG_NOSIGNAL));
}

static int receive_all(int gate_fd, Buffer *wire, int *ret_scratch_fd)
{
    Parcel parcel;
    struct cmsghdr *control = parcel_wrap(&parcel, buffer_reserve(wire, 1));
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(gate_fd, &parcel.header, 0));

    if (got < 0)
        return -1;
    buffer_commit(wire, (size_t)got);
    if (parcel.header.msg_controllen)
        memcpy(ret_scratch_fd, CMSG_DATA(control), sizeof(int));
    return file_read_fd(gate_fd, MAX_COMMAND_BYTES, wire);
}

static int adopt_scratch(int fd, rlim_t bytes)
{
    return dup2(fd, SANDBOX_SCRATCH_FD) < 0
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

int command_send(const Command *command, int *gate_fd, Error *err)
{
    AUTO_CLOSE int fd = fd_take(gate_fd);
    AUTO(buffer_free) Buffer wire = { 0 };

    command_pack(command, &wire);
    if (command->scratch_bytes && send_scratch(fd, wire.data[0], command->scratch_fd) < 0)
        return error_errno_as(err, error_kind_of_socket(errno),
                              "hand the program its scratch file");
    for (Bytes rest = bytes_skip(buffer_bytes(&wire), command->scratch_bytes > 0); rest.size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(fd, rest.data, rest.size, MSG_NOSIGNAL));
        if (sent < 0)
            return error_errno_as(err, error_kind_of_socket(errno),
                                  "hand the program its arguments");
        rest = bytes_skip(rest, (size_t)sent);
    }

    /* Closing would not do: a process that is being spawned may hold a copy for a moment. */
    shutdown(fd, SHUT_WR);
    return 0;
}

int command_exec(int gate_fd, Error *err)
{
    AUTO(buffer_free) Buffer wire = { 0 };
    int scratch_fd = -1;

    if (receive_all(gate_fd, &wire, &scratch_fd) < 0)
        return error_errno(err, "read the program's arguments");
    return command_become(buffer_bytes(&wire), scratch_fd, err);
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
