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
#include "base/owner.h"
#include "base/process.h"
#include "sandbox/forbidden.h"
#include "sandbox/landlock/socket_broker.h"

#define ROW(call) { SYS_##call, #call },
static const struct {
    int number;
    const char *name;
} forbidden[] = { FORBIDDEN_CALLS(ROW){ SYS_clone, "clone for a new namespace" } };

enum {
    NAME_SERVICE_PORT = 53,
    GO_AHEAD = INT32_MIN, /* in place of what a call is to return */
};

typedef struct Call {
    struct seccomp_notif held;
    int listener_fd;
    uid_t lot_id;
    EventList *events;
} Call;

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

/* A container's root may not trace another user, but that user may open the file. */
static bool peek(const Call *call, uint64_t from, void *to, size_t size)
{
    struct iovec ours = { to, size };
    struct iovec theirs = { (void *)(uintptr_t)from, size };

    if (!call->lot_id)
        return process_vm_readv((pid_t)call->held.pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;

    AUTO_FREE char *path = alloc_printf("/proc/%u/mem", call->held.pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && pread(fd, to, size, (off_t)from) == (ssize_t)size;
}

/* If the caller has died, its id may be another process's, and what was read not its own. */
static bool peek_address(const Call *call, uint64_t at, uint64_t size,
                         struct sockaddr_storage *ret_address)
{
    *ret_address = (struct sockaddr_storage){ 0 };
    return at && peek(call, at, ret_address, MIN((uint32_t)size, sizeof(*ret_address) - 1)) &&
           monitor_holds(call->listener_fd, call->held.id);
}

/* The caller is a thread, and only a whole process has a pidfd on older kernels. */
static bool uses_datagram_socket(const Call *call)
{
    if (call->lot_id)
        return switchboard_is_datagram(&call->held);

    AUTO_FREE char *path = alloc_printf("/proc/%u/status", call->held.pid);
    AUTO_CLOSE int status_fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t process;
    int type;

    if (status_fd < 0 || file_read_number(status_fd, "Tgid:", &process) < 0)
        return false;

    AUTO_CLOSE int pidfd = process_open((pid_t)process);
    AUTO_CLOSE int fd = pidfd < 0 ? -1 : process_copy_fd(pidfd, (int)call->held.data.args[0]);
    return fd >= 0 &&
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) == 0 &&
           type == SOCK_DGRAM;
}

static bool is_ip(const struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET || address->ss_family == AF_INET6;
}

static void note_address(const Call *call, const struct sockaddr_storage *address)
{
    bool connecting = call->held.data.nr == SYS_connect;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (!(call->lot_id ? is_ip(address) : monitor_is_outside(address)) ||
        getnameinfo((const struct sockaddr *)address, sizeof(*address), host, sizeof(host), port,
                    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;

    /*
     * Connecting a datagram socket sends nothing; libraries do it to learn their own address. But
     * in a lot, that is as far as the look-up of a name gets.
     */
    if (!connecting || !uses_datagram_socket(call))
        event_add(call->events, EVENT_NETWORK, SOURCE_KERNEL, "tried to %s to %s port %s",
                  connecting ? "connect" : "send", host, port);
    else if (call->lot_id && strtol(port, NULL, 10) == NAME_SERVICE_PORT)
        event_add(call->events, EVENT_NETWORK, SOURCE_KERNEL, "tried to look up a name");
}

static int judge_connection(const Call *call)
{
    const __u64 *args = call->held.data.args;
    struct sockaddr_storage address;
    bool is_known = peek_address(call, args[1], args[2], &address);

    if (is_known)
        note_address(call, &address);
    if (!call->lot_id)
        return GO_AHEAD;
    if (!is_known || address.ss_family != AF_UNIX)
        return -ENETUNREACH;
    return switchboard_connect(call->listener_fd, &call->held, (struct sockaddr_un *)&address);
}

/* Returns whether it is an IP address. */
static bool note_destination(const Call *call, uint64_t at, uint64_t size)
{
    struct sockaddr_storage address;

    if (!peek_address(call, at, size, &address))
        return false;
    note_address(call, &address);
    return is_ip(&address);
}

/* sendmsg() has one header where sendmmsg() has an array of entries that each start with one. */
static bool note_messages(const Call *call, uint32_t count)
{
    uint64_t first = call->held.data.args[1];
    struct msghdr header;
    bool has_ip = false;

    for (uint64_t i = 0; i < MIN(count, UIO_MAXIOV) &&
                         peek(call, first + i * sizeof(struct mmsghdr), &header, sizeof(header));
         i++)
        has_ip |= note_destination(call, (uintptr_t)header.msg_name, header.msg_namelen);
    return has_ip;
}

/* In a lot, the flag is the one way for a send to reach an address, and it can't change meanwhile.
 */
static int judge_send(const Call *call, bool has_ip, uint64_t flags)
{
    return call->lot_id && (has_ip || (flags & MSG_FASTOPEN)) ? -ENETUNREACH : GO_AHEAD;
}

static int judge(const Call *call)
{
    const __u64 *args = call->held.data.args;

    switch (call->held.data.nr) {
    case SYS_socket:
        return switchboard_make_socket(call->listener_fd, &call->held);
    case SYS_connect:
        return judge_connection(call);
    case SYS_sendto:
        return judge_send(call, note_destination(call, args[4], args[5]), args[3]);
    case SYS_sendmsg:
        return judge_send(call, note_messages(call, 1), args[2]);
    case SYS_sendmmsg:
        return judge_send(call, note_messages(call, (uint32_t)args[2]), args[3]);
    default:
        for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
            if (forbidden[i].number == call->held.data.nr)
                event_add(call->events, EVENT_SYSCALL, SOURCE_KERNEL, "called %s",
                          forbidden[i].name);
        return -EPERM;
    }
}

bool monitor_serve(int listener_fd, uid_t lot_id, EventList *events, Farewell *ret_farewell)
{
    Call call = { .listener_fd = listener_fd, .lot_id = lot_id, .events = events };

    /* This fails if the caller was killed or interrupted meanwhile. */
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call.held) < 0)
        return false;
    if (call.held.data.nr == SYS_kill) {
        *ret_farewell = (Farewell){ call.held.id, (uint8_t)call.held.data.args[1] };
        return true;
    }

    AUTO(owner_resume) Owner own = owner_become(lot_id ? (Owner){ lot_id, lot_id } : OWNER_SAME);
    struct seccomp_notif_resp answer = { .id = call.held.id };
    int verdict = judge(&call);
    if (verdict == GO_AHEAD)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (verdict < 0)
        answer.error = verdict;
    else
        answer.val = verdict;
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    return false;
}
