/* Isolation with namespaces, as the service sees it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/process.h"
#include "sandbox/host/seccomp_notify.h"
#include "sandbox/layout.h"
#include "sandbox/namespaces/hints.h"

static bool read_memory(pid_t thread, uint64_t from, void *to, size_t size)
{
    struct iovec ours = { to, size };
    struct iovec theirs = { (void *)(uintptr_t)from, size };

    return process_vm_readv(thread, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* The caller is a thread, and only a whole process has a pidfd on older kernels. */
static int copy_socket(const StoppedCall *call)
{
    AUTO_FREE char *path = alloc_printf("/proc/%u/status", call->notif.pid);
    AUTO_CLOSE int status_fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t process;

    if (status_fd < 0 || file_read_number(status_fd, "Tgid:", &process) < 0)
        return -1;

    AUTO_CLOSE int pidfd = process_open((pid_t)process);
    AUTO_CLOSE int fd = pidfd < 0 ? -1 : process_copy_fd(pidfd, (int)call->notif.data.args[0]);
    return seccomp_notify_is_pending(call->listener_fd, call->notif.id) ? TAKE_FD(fd) : -1;
}

static SocketKind socket_kind(const StoppedCall *call)
{
    AUTO_CLOSE int fd = copy_socket(call);
    struct tcp_info info;
    int type = 0;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }) == 0)
        return info.tcpi_state == TCP_CLOSE ? SOCKET_TCP : SOCKET_TCP_IN_USE;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
    return type == SOCK_DGRAM ? SOCKET_DATAGRAM : SOCKET_OTHER;
}

/* The network has no way out, so to change the address after it was read gains nothing. */
static int answer(const StoppedCall *call)
{
    (void)call;
    return CALL_GOES_AHEAD;
}

/*
 * The program shares the socket's flags, so it could make a connect() of Cloche's wait for ever.
 * Fast Open never waits, and queues the head before anything that the program sends.
 */
static int connect_to_proxy(const StoppedCall *call, Bytes head)
{
    struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(SANDBOX_PROXY_PORT) };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port };
    bool is_ipv6 = call->address.ss_family == AF_INET6;
    AUTO_CLOSE int fd = copy_socket(call);

    inet_pton(AF_INET, SANDBOX_PROXY, &ipv4.sin_addr);
    inet_pton(AF_INET6, "::ffff:" SANDBOX_PROXY, &ipv6.sin6_addr);
    if (is_ipv6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &(int){ 0 }, sizeof(int));
    if (setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_NO_COOKIE, &(int){ 1 }, sizeof(int)) < 0 ||
        sendto(fd, head.data, head.size, MSG_FASTOPEN | MSG_DONTWAIT | MSG_NOSIGNAL,
               is_ipv6 ? (struct sockaddr *)&ipv6 : (struct sockaddr *)&ipv4,
               is_ipv6 ? sizeof(ipv6) : sizeof(ipv4)) != (ssize_t)head.size)
        return -ENETUNREACH;

    /* On a socket that has begun to connect, the kernel ignores the address, and only waits. */
    return fcntl(fd, F_GETFL) & O_NONBLOCK ? -EINPROGRESS : CALL_GOES_AHEAD;
}

static char *describe(const RuntimeDir *runtime_dir)
{
    (void)runtime_dir;
    return alloc_string("user, PID, mount, network, IPC, UTS and cgroup");
}

const IsolationMode namespaces_mode = {
    .has_pid_namespace = true,
    .has_mounts = true,
    .max_ptrace_scope = 2,
    .explain = hints_add,
    .read_memory = read_memory,
    .socket_kind = socket_kind,
    .answer = answer,
    .connect_to_proxy = connect_to_proxy,
    .topic = "namespaces",
    .describe = describe,
    .if_it_works = "namespaces work here",
    .how_to_choose = "leave --isolation landlock out",
    .if_refused = "Or do without namespaces: as root, with --isolation landlock",
};
