#include "sandbox/landlock/socket_broker.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/id.h"
#include "base/procfs.h"
#include "sandbox/landlock/loopback.h"

/* A socket has a mode, which means nothing, and which /proc shows. */
enum {
    DATAGRAM_MODE = 0600,
    TCP_MODE = 0700,
    BOUND_MODE = 0710,
    CONNECTED_MODE = 0711,
};

enum {
    NAME_SERVICE_PORT = 53,
    FIRST_FREE_PORT = 32768,
    LAST_FREE_PORT = 60999,
    MAX_PORT_TRIES = 4096,
};

/*
 * Once a socket is bound to a device, only a capability can change that, or binding an IPv6 socket
 * to a link-local address. Sockets that are bound to different devices don't compete for ports.
 */
static int bind_to_no_device(int fd, const StoppedCall *call)
{
    int no_device = INT32_MAX - (int)call->notif.pid;

    return setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &no_device, sizeof(no_device));
}

static int make_socket(const StoppedCall *call)
{
    int type = (int)call->notif.data.args[1];
    int protocol = (int)call->notif.data.args[2];
    bool is_datagram = (type & SOCKET_TYPE_BITS) == SOCK_DGRAM;

    if ((!is_datagram && (type & SOCKET_TYPE_BITS) != SOCK_STREAM) ||
        (protocol && protocol != (is_datagram ? IPPROTO_UDP : IPPROTO_TCP)))
        return -ENOSYS;

    AUTO_CLOSE int fd =
        socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), IPPROTO_TCP);
    if (fd < 0 || bind_to_no_device(fd, call) < 0 ||
        fchmod(fd, is_datagram ? DATAGRAM_MODE : TCP_MODE) < 0)
        return -errno;
    return seccomp_notify_hand_over(call, fd, -1, type & SOCK_CLOEXEC);
}

/* -1 if the call's first argument is no socket. */
static int mode_of_socket(const StoppedCall *call)
{
    AUTO_FREE char *path =
        alloc_printf("/proc/%u/fd/%d", call->notif.pid, (int)call->notif.data.args[0]);
    struct stat st;

    return stat(path, &st) == 0 && S_ISSOCK(st.st_mode) ? (int)(st.st_mode & ALLPERMS) : -1;
}

SocketKind socket_broker_kind(const StoppedCall *call)
{
    switch (mode_of_socket(call)) {
    case DATAGRAM_MODE:
        return SOCKET_DATAGRAM;
    case TCP_MODE:
    case BOUND_MODE:
        return SOCKET_TCP;
    case CONNECTED_MODE:
        return SOCKET_TCP_IN_USE;
    default:
        return SOCKET_OTHER;
    }
}

static int read_flags(const StoppedCall *call)
{
    AUTO_FREE char *name = alloc_printf("fdinfo/%d", (int)call->notif.data.args[0]);
    AUTO(buffer_free) Buffer text = procfs_read(call->notif.pid, name);
    Bytes rest = buffer_bytes(&text);

    return bytes_seek(&rest, "flags:") ? (int)strtol(rest.data, NULL, 8) : 0;
}

/* Takes `fd` over, which may be -errno. A `mode` of 0 is none. */
static int replace_socket(const StoppedCall *call, int fd, mode_t mode)
{
    AUTO_CLOSE int own_fd = fd;
    int flags = read_flags(call);

    if (fd < 0)
        return fd;
    if (fcntl(fd, F_SETFL, flags & O_NONBLOCK) < 0 || (mode && fchmod(fd, mode) < 0))
        return -errno;

    int place =
        seccomp_notify_hand_over(call, fd, (int)call->notif.data.args[0], flags & O_CLOEXEC);
    return place < 0 ? place : 0;
}

/*
 * Only the run itself, or Cloche for it, can have made a socket file with its id. This never waits
 * for the listener, which would keep the run from being watched.
 */
static int connect_to_file(int file_fd, int type, const ClientName *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct stat st;

    if (file_fd < 0)
        return file_fd;
    if (fstat(file_fd, &st) < 0 || !S_ISSOCK(st.st_mode) || st.st_uid != (uid_t)setfsuid((uid_t)-1))
        return -ECONNREFUSED;

    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file_fd);
    if (fd < 0 || (name && bind(fd, (const struct sockaddr *)name, sizeof(*name)) < 0) ||
        connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return -errno;
    return TAKE_FD(fd);
}

static int connect_to_path(const StoppedCall *call, const char *path)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
    AUTO_FREE char *cwd = alloc_printf("/proc/%u/cwd", call->notif.pid);
    AUTO_CLOSE int cwd_fd = open(cwd, O_PATH | O_CLOEXEC);

    if (!*path)
        return -ECONNREFUSED; /* an abstract name, which anyone on the host may have */

    AUTO_CLOSE int file_fd = (int)syscall(SYS_openat2, cwd_fd, path, &how, sizeof(how));
    int fd = file_fd < 0 ? -ENOENT : connect_to_file(file_fd, SOCK_STREAM, NULL);
    return fd == -EPROTOTYPE ? connect_to_file(file_fd, SOCK_SEQPACKET, NULL) : fd;
}

static in_port_t take_free_port(EmulatedNetwork *network)
{
    bool is_within = network->last_port >= FIRST_FREE_PORT && network->last_port < LAST_FREE_PORT;

    network->last_port = is_within ? network->last_port + 1 : FIRST_FREE_PORT;
    return htons(network->last_port);
}

/* The program is told that it has reached the call's own address. */
static int connect_on_loopback(const StoppedCall *call, IpAddress listener)
{
    IpAddress wanted = ip_address_of(&call->address);
    ClientName name = { AF_UNIX, "\0" LOOPBACK_MARK, .client = loopback_source_for(wanted),
                        .server = wanted };
    AUTO_CLOSE int folder_fd = loopback_open(call->origin.slot_root);
    AUTO_CLOSE int file_fd = folder_fd < 0
                                 ? folder_fd
                                 : loopback_find_listener(folder_fd, listener, &name.server.family);

    memcpy(name.nonce, id_new().text, sizeof(name.nonce));
    name.client.port = take_free_port(call->origin.network);

    int fd = connect_to_file(file_fd, SOCK_STREAM, &name);
    if (fd >= 0)
        loopback_widen_send_buffer(fd);
    return fd;
}

int socket_broker_connect_to_proxy(const StoppedCall *call, Bytes head)
{
    AUTO_CLOSE int fd = connect_on_loopback(call, loopback_proxy_address());

    if (fd < 0 || send(fd, head.data, head.size, MSG_NOSIGNAL) != (ssize_t)head.size)
        return fd == -EAGAIN ? fd : -ENETUNREACH;
    return replace_socket(call, TAKE_FD(fd), CONNECTED_MODE);
}

static int connect_for(const StoppedCall *call)
{
    IpAddress address = ip_address_of(&call->address);
    SocketKind kind = socket_broker_kind(call);

    if (mode_of_socket(call) < 0)
        return -ENOTSOCK;
    if (call->address.ss_family == AF_UNIX)
        return replace_socket(
            call, connect_to_path(call, ((const struct sockaddr_un *)&call->address)->sun_path), 0);
    if (kind == SOCKET_TCP_IN_USE)
        return -EISCONN;
    if (!seccomp_notify_is_ip(&call->address) || seccomp_notify_is_outside(&call->address))
        return -ENETUNREACH;
    if (kind == SOCKET_DATAGRAM && ntohs(address.port) == NAME_SERVICE_PORT)
        return replace_socket(call, dns_clients_add(&call->origin.network->dns_clients),
                              DATAGRAM_MODE);
    return kind == SOCKET_TCP
               ? replace_socket(call, connect_on_loopback(call, address), CONNECTED_MODE)
               : -ENETUNREACH;
}

/* One that goes ahead finds a Unix socket, or one that is on no device. */
static int bind_for(const StoppedCall *call)
{
    IpAddress address = ip_address_of(&call->address);
    bool takes_any_port = !address.port;
    int mode = mode_of_socket(call);
    int fd = -EADDRINUSE;

    if (!seccomp_notify_is_ip(&call->address))
        return CALL_GOES_AHEAD;
    if (seccomp_notify_is_outside(&call->address))
        return -EADDRNOTAVAIL;
    if (mode != TCP_MODE)
        return mode == DATAGRAM_MODE ? 0 : -EINVAL;

    AUTO_CLOSE int folder_fd = loopback_open(call->origin.slot_root);
    for (int tries = takes_any_port ? MAX_PORT_TRIES : 1; tries && fd == -EADDRINUSE; tries--) {
        address.port = takes_any_port ? take_free_port(call->origin.network) : address.port;
        fd = folder_fd < 0 ? folder_fd : loopback_bind(folder_fd, address, false);
    }
    return replace_socket(call, fd, BOUND_MODE);
}

/* The flag is the one way for a send to reach an address, and it can't change meanwhile. */
int socket_broker_answer(const StoppedCall *call)
{
    const struct seccomp_data *data = &call->notif.data;

    switch (data->nr) {
    case SYS_socket:
        return make_socket(call);
    case SYS_bind:
        return bind_for(call);
    case SYS_connect:
        return connect_for(call);
    default:
        return seccomp_notify_is_ip(&call->address) ||
                       (data->args[data->nr == SYS_sendmsg ? 2 : 3] & MSG_FASTOPEN)
                   ? -ENETUNREACH
                   : CALL_GOES_AHEAD;
    }
}
