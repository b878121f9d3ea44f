#include "sandbox/landlock/socket_broker.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/alloc.h"
#include "base/procfs.h"

/* A socket has a mode, which means nothing, and which /proc shows. */
enum { DATAGRAM_MODE = 0600 };

typedef struct seccomp_notif Call;

/* A `place` of -1 is the lowest that is free. Returns the place. */
static int hand_over(int listener_fd, const Call *call, int fd, int place, bool close_on_exec)
{
    struct seccomp_notif_addfd addition = {
        .id = call->id,
        .flags = place < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
        .srcfd = (uint32_t)fd,
        .newfd = place < 0 ? 0 : (uint32_t)place,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    int added = ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);

    return added < 0 ? -errno : added;
}

/*
 * Once a socket is bound to a device, only a capability can change that, or binding an IPv6 socket
 * to a link-local address. Sockets that are bound to different devices don't compete for ports.
 */
static int bind_to_no_device(int fd, const Call *call)
{
    int no_device = INT32_MAX - (int)call->pid;

    return setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &no_device, sizeof(no_device));
}

static int make_socket(int listener_fd, const Call *call)
{
    int type = (int)call->data.args[1];
    int protocol = (int)call->data.args[2];
    bool is_datagram = (type & SOCKET_TYPE_BITS) == SOCK_DGRAM;

    if ((!is_datagram && (type & SOCKET_TYPE_BITS) != SOCK_STREAM) ||
        (protocol && protocol != (is_datagram ? IPPROTO_UDP : IPPROTO_TCP)))
        return -ENOSYS;

    AUTO_CLOSE int fd =
        socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), IPPROTO_TCP);
    if (fd < 0 || bind_to_no_device(fd, call) < 0 || (is_datagram && fchmod(fd, DATAGRAM_MODE) < 0))
        return -errno;
    return hand_over(listener_fd, call, fd, -1, type & SOCK_CLOEXEC);
}

static bool stat_socket(const Call *call, struct stat *ret_st)
{
    AUTO_FREE char *path = alloc_printf("/proc/%u/fd/%d", call->pid, (int)call->data.args[0]);

    return stat(path, ret_st) == 0 && S_ISSOCK(ret_st->st_mode);
}

bool socket_broker_is_datagram(const Call *call)
{
    struct stat st;

    return stat_socket(call, &st) && (st.st_mode & ALLPERMS) == DATAGRAM_MODE;
}

static int read_flags(const Call *call)
{
    AUTO_FREE char *name = alloc_printf("fdinfo/%d", (int)call->data.args[0]);
    AUTO(buffer_free) Buffer text = procfs_read(call->pid, name);
    Bytes rest = buffer_bytes(&text);

    return bytes_seek(&rest, "flags:") ? (int)strtol(rest.data, NULL, 8) : 0;
}

/* Only the run itself can have made a socket file with its id. */
static int open_own_socket_file(const Call *call, const char *path)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
    AUTO_FREE char *cwd = alloc_printf("/proc/%u/cwd", call->pid);
    AUTO_CLOSE int cwd_fd = open(cwd, O_PATH | O_CLOEXEC);
    struct stat st;

    if (!*path)
        return -ECONNREFUSED; /* an abstract name, which anyone on the host may have */

    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, cwd_fd, path, &how, sizeof(how));
    if (fd < 0 || fstat(fd, &st) < 0)
        return -ENOENT;
    return S_ISSOCK(st.st_mode) && st.st_uid == (uid_t)setfsuid((uid_t)-1) ? TAKE_FD(fd)
                                                                           : -ECONNREFUSED;
}

/* It never waits for the listener, which would keep the run from being watched. */
static int connect_unix(int file_fd, int type)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    AUTO_CLOSE int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file_fd);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return -errno;
    return TAKE_FD(fd);
}

static int connect_for(int listener_fd, const Call *call, const struct sockaddr_un *address)
{
    struct stat st;

    if (!stat_socket(call, &st))
        return -ENOTSOCK;

    AUTO_CLOSE int file_fd = open_own_socket_file(call, address->sun_path);
    AUTO_CLOSE int fd = file_fd < 0 ? file_fd : connect_unix(file_fd, SOCK_STREAM);
    if (fd == -EPROTOTYPE)
        fd = connect_unix(file_fd, SOCK_SEQPACKET);
    if (fd < 0)
        return fd;

    int flags = read_flags(call);
    if (fcntl(fd, F_SETFL, flags & O_NONBLOCK) < 0)
        return -errno;

    int place = hand_over(listener_fd, call, fd, (int)call->data.args[0], flags & O_CLOEXEC);
    return place < 0 ? place : 0;
}

/* The flag is the one way for a send to reach an address, and it can't change meanwhile. */
int socket_broker_answer(int listener_fd, const Call *call, const struct sockaddr_storage *address)
{
    if (call->data.nr == SYS_socket)
        return make_socket(listener_fd, call);
    if (call->data.nr == SYS_connect)
        return address->ss_family == AF_UNIX
                   ? connect_for(listener_fd, call, (const struct sockaddr_un *)address)
                   : -ENETUNREACH;

    uint64_t flags = call->data.args[call->data.nr == SYS_sendmsg ? 2 : 3];
    bool is_to_ip = address->ss_family == AF_INET || address->ss_family == AF_INET6;
    return is_to_ip || (flags & MSG_FASTOPEN) ? -ENETUNREACH : CALL_GOES_AHEAD;
}
