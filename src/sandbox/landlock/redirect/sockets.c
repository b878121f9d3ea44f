/* The C library's functions for sockets, which show a run's loopback as what it stands for. */
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "sandbox/landlock/loopback.h"
#include "sandbox/landlock/redirect/redirect.h"
#include "sandbox/landlock/redirect/socket_state.h"
#include "sandbox/preload/restart.h"

typedef int SocketCall(int fd, const struct sockaddr *address, socklen_t size);
typedef int NameCall(int fd, struct sockaddr *address, socklen_t *size);

typedef union Name {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un path;
    ClientName client;
    char bytes[sizeof(struct sockaddr_storage)];
} Name;

typedef struct Option {
    int fd;
    int level;
    int name;
    int value;
} Option;

static _Thread_local Option last_option __attribute__((tls_model("initial-exec")));

static int with_address(SocketCall *next, int fd, const struct sockaddr *address, socklen_t size)
{
    struct sockaddr_un moved = { .sun_family = AF_UNIX };
    char path[sizeof(moved.sun_path) + 1] = { 0 };
    size_t offset = offsetof(struct sockaddr_un, sun_path);
    char room[PATH_MAX];

    if (!address || size <= offset || size > sizeof(moved) || address->sa_family != AF_UNIX)
        return next(fd, address, size);

    memcpy(path, (const char *)address + offset, size - offset);
    if (redirect(path, room) == path || strlen(room) >= sizeof(moved.sun_path))
        return next(fd, address, size);
    memcpy(moved.sun_path, room, strlen(room));
    return next(fd, (struct sockaddr *)&moved, sizeof(moved));
}

/* The filter stops it, so a signal may end it before it has begun. */
INTERPOSE(int, bind, int fd, const struct sockaddr *address, socklen_t size)
{
    AUTO(socket_state_restore) SocketState state = socket_state_save(fd);

    return (int)TEMP_FAILURE_RETRY(with_address(NEXT(bind, SocketCall *), fd, address, size));
}

/* The socket broker does not wait for a listener whose queue is full. */
INTERPOSE(int, connect, int fd, const struct sockaddr *address, socklen_t size)
{
    AUTO(socket_state_restore) SocketState state = socket_state_save(fd);

    for (;;) {
        int result = with_address(restart_connect, fd, address, size);
        if (result == 0 || errno != EAGAIN || (fcntl(fd, F_GETFL) & O_NONBLOCK))
            return result;
        poll(NULL, 0, 1);
    }
}

/* All zeroes if it has none. */
static Name real_name(int fd, bool of_peer)
{
    NameCall *next = of_peer ? NEXT(getpeername, NameCall *) : NEXT(getsockname, NameCall *);
    socklen_t size = sizeof(Name) - 1;
    Name name = { .bytes = { 0 } };
    int saved = errno;

    next(fd, &name.any, &size);
    errno = saved;
    return name;
}

static bool is_client(const Name *name)
{
    return name->any.sa_family == AF_UNIX &&
           memcmp(name->client.mark, "\0" LOOPBACK_MARK, sizeof(name->client.mark)) == 0;
}

/* Returns false if the socket is not on the loopback, or has no peer to be asked for. */
static bool find_address(int fd, bool of_peer, IpAddress *ret_address)
{
    Name own = real_name(fd, false);

    if (is_client(&own)) {
        *ret_address = of_peer ? own.client.server : own.client.client;
        ret_address->family = own.client.client.family;
        return true;
    }
    if (own.any.sa_family != AF_UNIX || !listener_name_read(own.path.sun_path, ret_address))
        return false;

    Name peer = real_name(fd, true);
    if (!is_client(&peer))
        return !of_peer;
    *ret_address = of_peer ? peer.client.client : peer.client.server;
    ret_address->family = peer.client.server.family;
    return true;
}

static bool is_on_loopback(int fd)
{
    return find_address(fd, false, &(IpAddress){ 0 });
}

/* `room` is what *size was before the kernel's own answer. */
static void show_address(int fd, bool of_peer, struct sockaddr *out, socklen_t *size,
                         socklen_t room)
{
    Name name = { .bytes = { 0 } };
    IpAddress address;

    if (!out || !size || (room >= sizeof(sa_family_t) && out->sa_family != AF_UNIX) ||
        !find_address(fd, of_peer, &address))
        return;
    name.any.sa_family = address.family;
    name.ipv4.sin_port = address.port;
    if (address.family == AF_INET6)
        memcpy(&name.ipv6.sin6_addr, address.ip, sizeof(address.ip));
    else
        memcpy(&name.ipv4.sin_addr, address.ip + MAPPED_IPV4_AT, sizeof(name.ipv4.sin_addr));
    *size = address.family == AF_INET6 ? sizeof(name.ipv6) : sizeof(name.ipv4);
    memcpy(out, &name, MIN(room, *size));
}

static int with_shown_name(NameCall *next, int fd, bool of_peer, struct sockaddr *out,
                           socklen_t *size)
{
    socklen_t room = size ? *size : 0;
    int result = next(fd, out, size);

    if (result == 0)
        show_address(fd, of_peer, out, size, room);
    return result;
}

INTERPOSE(int, getsockname, int fd, struct sockaddr *address, socklen_t *size)
{
    return with_shown_name(NEXT(getsockname, NameCall *), fd, false, address, size);
}

INTERPOSE(int, getpeername, int fd, struct sockaddr *address, socklen_t *size)
{
    return with_shown_name(NEXT(getpeername, NameCall *), fd, true, address, size);
}

INTERPOSE(int, accept4, int listener_fd, struct sockaddr *address, socklen_t *size, int flags)
{
    socklen_t room = size ? *size : 0;
    int fd = NEXT(accept4, int (*)(int, struct sockaddr *, socklen_t *, int))(listener_fd, address,
                                                                              size, flags);

    if (fd < 0)
        return fd;
    show_address(fd, true, address, size, room);
    if (is_on_loopback(fd))
        loopback_widen_send_buffer(fd);
    return fd;
}

INTERPOSE(int, accept, int listener_fd, struct sockaddr *address, socklen_t *size)
{
    return interposed_accept4(listener_fd, address, size, 0);
}

/* TCP names no sender. */
static ssize_t without_sender(ssize_t received, int fd, const void *address, socklen_t *size)
{
    if (received >= 0 && address && *size && is_on_loopback(fd))
        *size = 0;
    return received;
}

INTERPOSE(ssize_t, recvfrom, int fd, void *data, size_t bytes, int flags, struct sockaddr *address,
          socklen_t *size)
{
    __typeof__(interposed_recvfrom) *next = NEXT(recvfrom, __typeof__(interposed_recvfrom) *);

    return without_sender(next(fd, data, bytes, flags, address, size), fd, address, size);
}

INTERPOSE(ssize_t, recvmsg, int fd, struct msghdr *message, int flags)
{
    ssize_t received = NEXT(recvmsg, __typeof__(recvmsg) *)(fd, message, flags);

    return without_sender(received, fd, message->msg_name, &message->msg_namelen);
}

/* TCP would have a client try again when the queue is full, and would choose a port by itself. */
INTERPOSE(int, listen, int fd, int backlog)
{
    Name own = real_name(fd, false);

    if (own.any.sa_family == AF_INET && !own.ipv4.sin_port &&
        interposed_bind(fd, &own.any, sizeof(own.ipv4)) < 0)
        return -1;
    return NEXT(listen, int (*)(int, int))(fd, is_on_loopback(fd) ? SOMAXCONN : backlog);
}

/* The filter lets a program set any option of TCP's and IP's, to no effect. */
INTERPOSE(int, setsockopt, int fd, int level, int option, const void *value, socklen_t size)
{
    int result = NEXT(setsockopt, __typeof__(setsockopt) *)(fd, level, option, value, size);

    if (result == 0 && level != SOL_SOCKET && value && size == sizeof(int)) {
        last_option = (Option){ fd, level, .name = option };
        memcpy(&last_option.value, value, size);
    }
    return result;
}

/* Each then reads as 0, but for the last: gRPC reads it back, and gives the socket up otherwise. */
INTERPOSE(int, getsockopt, int fd, int level, int option, void *value, socklen_t *size)
{
    int result = NEXT(getsockopt, int (*)(int, int, int, void *, socklen_t *))(fd, level, option,
                                                                               value, size);
    bool is_kind = level == SOL_SOCKET && (option == SO_DOMAIN || option == SO_PROTOCOL);
    IpAddress address;

    if (result < 0 && level != SOL_SOCKET && errno == EOPNOTSUPP) {
        memset(value, 0, *size);
        result = 0;
    }
    if (result == 0 && level != SOL_SOCKET && *size == sizeof(int) && last_option.fd == fd &&
        last_option.level == level && last_option.name == option)
        *(int *)value = last_option.value;
    if (result == 0 && is_kind && *size == sizeof(int) && find_address(fd, false, &address))
        *(int *)value = option == SO_DOMAIN ? address.family : IPPROTO_TCP;
    return result;
}
