#include "sandbox/host/seccomp_notify.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/fs_owner.h"
#include "sandbox/layout.h"
#include "sandbox/protocol.h"
#include "sandbox/seccomp/forbidden_calls.h"

#define ROW(call) { SYS_##call, #call },
static const struct {
    int number;
    const char *name;
} forbidden[] = { FORBIDDEN_CALLS(ROW){ SYS_clone, "clone for a new namespace" } };

static bool is_own_ipv4(uint32_t network_order)
{
    return network_order == INADDR_ANY || ntohl(network_order) >> 24 == IN_LOOPBACKNET;
}

bool seccomp_notify_is_outside(const struct sockaddr_storage *address)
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

bool seccomp_notify_is_pending(int listener_fd, uint64_t call_id)
{
    return ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &call_id) == 0;
}

void seccomp_notify_refuse(int listener_fd, uint64_t call_id)
{
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND,
          &(struct seccomp_notif_resp){ .id = call_id, .error = -EPERM });
}

int seccomp_notify_hand_over(const StoppedCall *call, int fd, int place, bool close_on_exec)
{
    struct seccomp_notif_addfd addition = {
        .id = call->notif.id,
        .flags = place < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
        .srcfd = (uint32_t)fd,
        .newfd = place < 0 ? 0 : (uint32_t)place,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    int added = ioctl(call->listener_fd, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);

    return added < 0 ? -errno : added;
}

static bool peek(const StoppedCall *call, uint64_t from, void *to, size_t size)
{
    return call->origin.mode->read_memory((pid_t)call->notif.pid, from, to, size);
}

static void note_address(const StoppedCall *call, const struct sockaddr_storage *address)
{
    bool connecting = call->notif.data.nr == SYS_connect;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (!seccomp_notify_is_outside(address) ||
        getnameinfo((const struct sockaddr *)address, sizeof(*address), host, sizeof(host), port,
                    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;

    /* Connecting a datagram socket sends nothing; libraries do it to learn their own address. */
    if (!connecting || call->origin.mode->socket_kind(call) != SOCKET_DATAGRAM)
        event_add(call->events, EVENT_NETWORK, SOURCE_KERNEL, "tried to %s to %s port %s",
                  connecting ? "connect" : "send", host, port);
}

/* If the caller has died, its id may be another process's, and what was read not its own. */
static bool peek_address(const StoppedCall *call, uint64_t at, uint64_t size,
                         struct sockaddr_storage *ret_address)
{
    *ret_address = (struct sockaddr_storage){ 0 };
    return at && peek(call, at, ret_address, MIN((uint32_t)size, sizeof(*ret_address) - 1)) &&
           seccomp_notify_is_pending(call->listener_fd, call->notif.id);
}

static void read_address(StoppedCall *call, uint64_t at, uint64_t size)
{
    struct sockaddr_storage address;

    if (!peek_address(call, at, size, &address))
        return;
    note_address(call, &address);
    if (!seccomp_notify_is_ip(&call->address))
        call->address = address;
}

static int decide_connection(const StoppedCall *call)
{
    const IsolationMode *mode = call->origin.mode;
    HostRule target;
    bool is_routed = call->route->proxy_fd >= 0 &&
                     dns_stub_find_target(&call->route->dns_stub, &call->address, &target);
    SocketKind kind = is_routed ? mode->socket_kind(call) : SOCKET_OTHER;

    if (kind == SOCKET_TCP && host_rules_cover(call->route->dns_stub.allowed_hosts, &target)) {
        AUTO_FREE char *authority = host_rule_to_string(&target);
        AUTO_FREE char *head = alloc_printf(PLAIN_SOCKET_METHOD " %s HTTP/1.1\r\n\r\n", authority);
        return mode->connect_to_proxy(call, bytes_of(head));
    }
    if (kind == SOCKET_TCP) {
        message_send(call->route->proxy_fd, MESSAGE_REFUSED, &target, NULL, &(Error){ 0 });
        return -ECONNREFUSED;
    }
    if (kind != SOCKET_TCP_IN_USE) /* or it asks how its first call went */
        note_address(call, &call->address);
    return mode->answer(call);
}

/* sendmsg() has one header where sendmmsg() has an array of entries that each start with one. */
static void read_messages(StoppedCall *call, uint32_t count)
{
    uint64_t first = call->notif.data.args[1];
    struct msghdr header;

    for (uint64_t i = 0; i < MIN(count, UIO_MAXIOV) &&
                         peek(call, first + i * sizeof(struct mmsghdr), &header, sizeof(header));
         i++)
        read_address(call, (uintptr_t)header.msg_name, header.msg_namelen);
}

static int decide(StoppedCall *call)
{
    const __u64 *args = call->notif.data.args;

    switch (call->notif.data.nr) {
    case SYS_openat2:
    case SYS_socket:
        break;
    case SYS_bind:
    case SYS_connect:
        if (!peek_address(call, args[1], args[2], &call->address))
            call->address = (struct sockaddr_storage){ 0 };
        if (call->notif.data.nr == SYS_connect)
            return decide_connection(call);
        break;
    case SYS_sendto:
        read_address(call, args[4], args[5]);
        break;
    case SYS_sendmsg:
        read_messages(call, 1);
        break;
    case SYS_sendmmsg:
        read_messages(call, (uint32_t)args[2]);
        break;
    default:
        for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
            if (forbidden[i].number == call->notif.data.nr)
                event_add(call->events, EVENT_SYSCALL, SOURCE_KERNEL, "called %s",
                          forbidden[i].name);
        return -EPERM;
    }
    return call->origin.mode->answer(call);
}

bool seccomp_notify_serve(CallOrigin origin, int listener_fd, const ProxyRoute *route,
                          EventList *events, FastExit *ret_fast_exit)
{
    StoppedCall call = {
        .listener_fd = listener_fd, .origin = origin, .route = route, .events = events
    };
    uid_t run_uid = origin.run_uid;

    /* This fails if the caller was killed or interrupted meanwhile. */
    if (ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_RECV, &call.notif) < 0)
        return false;
    if (call.notif.data.nr == SYS_kill) {
        *ret_fast_exit = (FastExit){ call.notif.id, (uint8_t)call.notif.data.args[1],
                                     (int)call.notif.data.args[1] == ASK_FOR_COLDER_START };
        return true;
    }

    AUTO(owner_resume)
    Owner saved = owner_become(run_uid ? (Owner){ run_uid, run_uid } : OWNER_SAME);
    struct seccomp_notif_resp answer = { .id = call.notif.id };
    int verdict = decide(&call);
    if (verdict == CALL_GOES_AHEAD)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (verdict < 0)
        answer.error = verdict;
    else
        answer.val = verdict;
    ioctl(listener_fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    return false;
}
