#include "sandbox/protocol.h"

_Static_assert((int)INIT_FD_COUNT <= IPC_MAX_FDS, "INIT_READY has the most descriptors");

typedef struct MessageSpec {
    const char *name;
    size_t body_size;
    unsigned required_fds;
    unsigned fds;
} MessageSpec;

static const MessageSpec specs[MESSAGE_TYPE_COUNT] = {
    [MESSAGE_FAILED] = { "FAILED", sizeof(Error), 0, 0 },
    [MESSAGE_READY] = { "READY", 0, 0, 0 },
    [MESSAGE_BUILD] = { "BUILD", sizeof(bool), 1, 1 },
    [MESSAGE_INIT_SPEC] = { "INIT_SPEC", sizeof(InitSpec), 0, 1 },
    [MESSAGE_INIT_READY] = { "INIT_READY", sizeof(Slot), INIT_FD_DNS_STUB, INIT_FD_COUNT },
    [MESSAGE_FORK] = { "FORK", sizeof(RuntimeDir), FORK_FD_COUNT, FORK_FD_COUNT },
    [MESSAGE_CONFINE] = { "CONFINE", sizeof(ConfineRequest), CONFINE_SECOND_EXEC_PIPE,
                          CONFINE_FD_COUNT },
    [MESSAGE_CONFINED] = { "CONFINED", sizeof(Confined), 1, 1 },
    [MESSAGE_START] = { "START", sizeof(StartRequest), 0, 1 },
    [MESSAGE_STARTED] = { "STARTED", sizeof(uint64_t), 0, 1 },
    [MESSAGE_KILL] = { "KILL", 0, 0, 0 },
    [MESSAGE_WAITING] = { "WAITING", sizeof(Waiting), 0, 0 },
    [MESSAGE_ENDED] = { "ENDED", sizeof(ExitInfo), 0, 0 },
    [MESSAGE_PROXY_SETTINGS] = { "PROXY_SETTINGS", 0, 1, 1 },
    [MESSAGE_BEGIN] = { "BEGIN", 0, 0, 1 },
    [MESSAGE_FETCH] = { "FETCH", 0, FETCH_FD_COUNT, FETCH_FD_COUNT },
    [MESSAGE_LISTEN] = { "LISTEN", 0, 1, 1 },
    [MESSAGE_CLIENT] = { "CLIENT", 0, 1, 1 },
    [MESSAGE_REFUSED] = { "REFUSED", sizeof(HostRule), 0, 0 },
    [MESSAGE_CONNECTION_LOG] = { "CONNECTION_LOG", sizeof(ConnectionLog), 0, 0 },
    [MESSAGE_CONNECTION] = { "CONNECTION", sizeof(Connection), 0, 0 },
    [MESSAGE_MOUNT] = { "MOUNT", 0, 1, 1 },
    [MESSAGE_BIND_INPUT] = { "BIND_INPUT", sizeof(InputMount), 1, 1 },
    [MESSAGE_LOADED] = { "LOADED", sizeof(Footprint), 0, 0 },
    [MESSAGE_MOUNT_REQUEST] = { "MOUNT_REQUEST", sizeof(MountRequest), 0, 0 },
    [MESSAGE_SESSION] = { "SESSION", sizeof(SessionRequest), 0, 0 },
    [MESSAGE_SPAWN] = { "SPAWN", 0, 1, 1 },
    [MESSAGE_ADOPT] = { "ADOPT", sizeof(Adoption), 0, 1 },
    [MESSAGE_COMMIT] = { "COMMIT", sizeof(bool), 0, 0 },
    [MESSAGE_COMMITTED] = { "COMMITTED", sizeof(StepCommit), 0, 0 },
    [MESSAGE_END_PROCESSES] = { "END_PROCESSES", sizeof(bool), 0, 0 },
    [MESSAGE_MEMORY] = { "MEMORY", sizeof(uint64_t), 0, 0 },
};

typedef struct Packet {
    uint32_t type;
    uint32_t fd_places; /* a bit for each place that the attached descriptors fill, in order */
    char body[sizeof(Error)];
} Packet;

void message_close_fds(int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fd_close(&fds[i]);
}

int message_send(int socket_fd, MessageType type, const void *body, const int *fds, Error *err)
{
    const MessageSpec *spec = &specs[type];
    Packet packet = { .type = type };
    IpcFds attached = { 0 };

    if (body)
        memcpy(packet.body, body, spec->body_size);
    for (unsigned i = 0; fds && i < spec->fds; i++) {
        if (fds[i] < 0)
            continue;
        packet.fd_places |= 1U << i;
        attached.items[attached.count++] = fds[i];
    }

    Bytes bytes = { (const char *)&packet, offsetof(Packet, body) + spec->body_size };
    ssize_t sent = ipc_send(socket_fd, bytes, &attached, MESSAGE_UNWATCHED);
    return sent < 0 ? error_errno_as(err, error_kind_of_socket(errno), "send %s", spec->name) : 0;
}

int message_send_failure(int socket_fd, const Error *failure)
{
    message_send(socket_fd, MESSAGE_FAILED, failure, NULL, &(Error){ 0 });
    return EXIT_FAILURE;
}

_Noreturn void message_exit_with_errno(int socket_fd, const char *what)
{
    Error err;

    error_format(&err, ERROR_FAILED, errno, "%s", what);
    _exit(message_send_failure(socket_fd, &err));
}

MessageType message_peek(int socket_fd)
{
    uint32_t type;

    if (recv(socket_fd, &type, sizeof(type), MSG_PEEK | MSG_DONTWAIT) != sizeof(type) ||
        type >= MESSAGE_TYPE_COUNT)
        return MESSAGE_FAILED;
    return (MessageType)type;
}

static bool is_well_formed(const Packet *packet, size_t size, MessageType type, size_t fd_count)
{
    const MessageSpec *spec = &specs[type];
    uint32_t required = (1U << spec->required_fds) - 1;

    return size == offsetof(Packet, body) + spec->body_size && packet->type == type &&
           (packet->fd_places & required) == required && packet->fd_places >> spec->fds == 0 &&
           (size_t)__builtin_popcount(packet->fd_places) == fd_count;
}

bool message_peek_body(int socket_fd, MessageType type, void *ret_body)
{
    Packet packet;
    ssize_t size = recv(socket_fd, &packet, sizeof(packet), MSG_PEEK | MSG_DONTWAIT | MSG_TRUNC);

    if (size < 0 || !is_well_formed(&packet, (size_t)size, type, 0))
        return false;
    memcpy(ret_body, packet.body, specs[type].body_size);
    return true;
}

int message_receive(int socket_fd, MessageType type, void *ret_body, int *ret_fds, Error *err)
{
    const MessageSpec *spec = &specs[type];
    Packet packet = { 0 };
    IpcFds fds;
    ssize_t size;

    /* A peer that exits with messages unread resets the socket once. Its own can still be read. */
    do
        size = ipc_receive(socket_fd, &packet, sizeof(packet), MSG_TRUNC, &fds);
    while (size < 0 && errno == ECONNRESET);
    if (size < 0)
        return error_errno(err, "wait for %s", spec->name);

    /* An empty packet reads as a hang-up does, but can bring descriptors. */
    if (size == 0 && fds.count == 0)
        return error_set(err, ERROR_HUNG_UP, "a helper process ended before it sent %s",
                         spec->name);
    if (type != MESSAGE_FAILED && is_well_formed(&packet, (size_t)size, type, fds.count)) {
        if (ret_body)
            memcpy(ret_body, packet.body, spec->body_size);
        for (unsigned i = 0, next = 0; ret_fds && i < spec->fds; i++)
            ret_fds[i] = packet.fd_places >> i & 1 ? fds.items[next++] : -1;
        return 0;
    }

    message_close_fds(fds.items, fds.count);
    if (is_well_formed(&packet, (size_t)size, MESSAGE_FAILED, fds.count)) {
        memcpy(err, packet.body, sizeof(*err));
        err->message[sizeof(err->message) - 1] = '\0';
        return error_return(err);
    }
    if (fds.is_cut_short)
        return error_set(err, ERROR_FAILED, "receive %s: out of file descriptors", spec->name);
    return error_set(err, ERROR_PROTOCOL, "a helper sent something other than %s", spec->name);
}
