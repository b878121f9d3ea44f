#include "sandbox/monitor.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/forbidden.h"

#define ROW(call) { SYS_##call, #call },
static const struct {
    int number;
    const char *name;
} forbidden[] = { FORBIDDEN_CALLS(ROW){ SYS_clone, "clone for a new namespace" } };

typedef struct seccomp_notif Call;

static bool is_own_ipv4(uint32_t network_order)
{
    return network_order == INADDR_ANY || ntohl(network_order) >> 24 == IN_LOOPBACKNET;
}

bool monitor_is_outside(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET)
        return !is_own_ipv4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    if (address->ss_family != AF_INET6)
        return false;

    const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(ip))
        return !is_own_ipv4(ip->s6_addr32[3]);
    return !IN6_IS_ADDR_LOOPBACK(ip) && !IN6_IS_ADDR_UNSPECIFIED(ip);
}

bool monitor_holds(int listener_fd, uint64_t call_id)
{
    return ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_id) == 0;
}

static bool peek(const Call *call, uint64_t from, void *to, size_t size)
{
    struct iovec ours = { to, size };
    struct iovec theirs = { (void *)(uintptr_t)from, size };

    return process_vm_readv((pid_t)call->pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* The caller is a thread, and only a whole process has a pidfd on older kernels. */
static bool uses_datagram_socket(const Call *call)
{
    AUTO_FREE char *path = alloc_printf("/proc/%u/status", call->pid);
    AUTO_CLOSE int status_fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t process;
    int type;

    if (status_fd < 0 || file_read_number(status_fd, "Tgid:", &process) < 0)
        return false;

    AUTO_CLOSE int pidfd = process_open((pid_t)process);
    AUTO_CLOSE int fd = pidfd < 0 ? -1 : process_copy_fd(pidfd, (int)call->data.args[0]);
    return fd >= 0 &&
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0 &&
           type == SOCK_DGRAM;
}

static void note_address(int listener_fd, const Call *call, uint64_t at, uint64_t size,
                         EventList *events)
{
    struct sockaddr_storage address = { 0 };
    bool connecting = call->data.nr == SYS_connect;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (!at || !peek(call, at, &address, MIN((uint32_t)size, sizeof(address))) ||
        !monitor_is_outside(&address))
        return;

    /* Connecting a datagram socket sends nothing; libraries do it to learn their own address. */
    if (connecting && uses_datagram_socket(call))
        return;

    /* If the caller has died, its id may be another process's, and what we read not its own. */
    if (!monitor_holds(listener_fd, call->id) ||
        getnameinfo((struct sockaddr *)&address, sizeof(address), host, sizeof(host), port,
                    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;
    event_add(events, EVENT_NETWORK, SOURCE_KERNEL, "tried to %s to %s port %s",
              connecting ? "connect" : "send", host, port);
}

/* sendmsg() has one header where sendmmsg() has an array of entries that each start with one. */
static void note_messages(int listener_fd, const Call *call, uint32_t count, EventList *events)
{
    struct msghdr header;

    for (uint64_t i = 0; i < MIN(count, UIO_MAXIOV); i++) {
        if (!peek(call, call->data.args[1] + i * sizeof(struct mmsghdr), &header, sizeof(header)))
            return;
        note_address(listener_fd, call, (uintptr_t)header.msg_name, header.msg_namelen, events);
    }
}

/* Returns whether the call may go ahead. */
static bool judge(int listener_fd, const Call *call, EventList *events)
{
    const __u64 *args = call->data.args;

    switch (call->data.nr) {
    case SYS_connect:
        note_address(listener_fd, call, args[1], args[2], events);
        return true;
    case SYS_sendto:
        note_address(listener_fd, call, args[4], args[5], events);
        return true;
    case SYS_sendmsg:
        note_messages(listener_fd, call, 1, events);
        return true;
    case SYS_sendmmsg:
        note_messages(listener_fd, call, (uint32_t)args[2], events);
        return true;
    default:
        for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
            if (forbidden[i].number == call->data.nr)
                event_add(events, EVENT_SYSCALL, SOURCE_KERNEL, "called %s", forbidden[i].name);
        return false;
    }
}

bool monitor_serve(int listener_fd, EventList *events, Farewell *ret_farewell)
{
    Call call = { 0 };

    /* This fails if the caller was killed or interrupted meanwhile. */
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return false;
    if (call.data.nr == SYS_kill) {
        *ret_farewell = (Farewell){ call.id, (uint8_t)call.data.args[1] };
        return true;
    }

    struct seccomp_notif_resp answer = { .id = call.id };
    if (judge(listener_fd, &call, events))
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else
        answer.error = -EPERM;
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    return false;
}
