#include "sandbox/command.h"

#include <sys/socket.h>

#include "base/file.h"
#include "base/quantity.h"

int command_send(const Command *command, int *gate_fd, Error *err)
{
    AUTO_CLOSE int fd = fd_take(gate_fd);
    AUTO(buffer_free) Buffer wire = { 0 };

    strlist_pack(&command->argv, &wire);
    strlist_pack(&command->env, &wire);
    if (command->folder)
        buffer_printf(&wire, "%s%c", command->folder, '\0');
    for (Bytes rest = buffer_bytes(&wire); rest.size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(fd, rest.data, rest.size, MSG_NOSIGNAL));
        if (sent < 0)
            return error_errno(err, "hand the program its arguments");
        rest = bytes_skip(rest, (size_t)sent);
    }

    /* Closing would not do: a process that is being spawned may hold a copy for a moment. */
    shutdown(fd, SHUT_WR);
    return 0;
}

int command_exec(int gate_fd, Error *err)
{
    AUTO(buffer_free) Buffer wire = { 0 };
    AUTO(command_free) Command command = { 0 };

    if (file_read_fd(gate_fd, MIB(4), &wire) < 0)
        return error_errno(err, "read the program's arguments");

    Bytes rest = buffer_bytes(&wire);
    if (!strlist_unpack(&rest, &command.argv) || !strlist_unpack(&rest, &command.env) ||
        !command.argv.count || !command.env.count)
        return error_set(err, EPROTO, "the program's arguments were cut short");

    if (rest.size && chdir(rest.data) < 0) {
        error_format(err, ENOTDIR, errno, "enter the working_dir %s", rest.data);
        return error_return(err);
    }
    execve(command.argv.items[0], command.argv.items, command.env.items);
    return error_errno(err, "start %s inside the sandbox", command.argv.items[0]);
}

void command_free(Command *command)
{
    strlist_free(&command->argv);
    strlist_free(&command->env);
}
