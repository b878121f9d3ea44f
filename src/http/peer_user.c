#include "http/peer_user.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/quantity.h"

enum { LOOPBACK_INTERFACE = 1 };

/* An IPv4 address is in its mapped form, since either end may have a socket of either family. */
typedef struct Endpoint {
    struct in6_addr address;
    in_port_t port;
} Endpoint;

typedef struct SocketInfo {
    unsigned long state;
    unsigned long uid;
    unsigned long inode;
} SocketInfo;

static bool find_endpoint(int fd, bool is_remote, Endpoint *ret_endpoint)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } name = { .ipv6 = { 0 } };
    socklen_t size = sizeof(name);

    if ((is_remote ? getpeername(fd, &name.any, &size) : getsockname(fd, &name.any, &size)) < 0)
        return false;
    if (name.any.sa_family == AF_INET6)
        *ret_endpoint = (Endpoint){ name.ipv6.sin6_addr, name.ipv6.sin6_port };
    else
        *ret_endpoint = (Endpoint){
            { .s6_addr32 = { 0, 0, htonl(0xFFFF), name.ipv4.sin_addr.s_addr } },
            name.ipv4.sin_port,
        };
    return true;
}

/* The kernel answers before send() returns. */
static bool ask_sock_diag(const Endpoint *theirs, const Endpoint *ours, SocketInfo *ret_info)
{
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&ours->address);
    size_t start = is_ipv4 ? sizeof(struct in6_addr) - sizeof(struct in_addr) : 0;
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        { sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
        { is_ipv4 ? AF_INET : AF_INET6, IPPROTO_TCP,
          .id = { theirs->port, ours->port, .idiag_if = LOOPBACK_INTERFACE,
                  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;

    memcpy(request.body.id.idiag_src, theirs->address.s6_addr + start,
           sizeof(struct in6_addr) - start);
    memcpy(request.body.id.idiag_dst, ours->address.s6_addr + start,
           sizeof(struct in6_addr) - start);
    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
        recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) != sizeof(reply) ||
        reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    *ret_info =
        (SocketInfo){ reply.body.idiag_state, reply.body.idiag_uid, reply.body.idiag_inode };
    return true;
}

static void print_endpoint(const Endpoint *endpoint, bool as_ipv4, Buffer *out)
{
    for (size_t i = as_ipv4 ? 3 : 0; i < 4; i++)
        buffer_printf(out, "%08X", endpoint->address.s6_addr32[i]);
    buffer_printf(out, ":%04X ", ntohs(endpoint->port));
}

static unsigned long take_number(Bytes *row, size_t skipped_columns, int base)
{
    Bytes column = { "", 0 };

    for (size_t i = 0; i <= skipped_columns; i++) {
        *row = bytes_trim(*row);
        column = bytes_split(row, ' ');
    }
    return strtoul(column.data, NULL, base);
}

/* This takes a walk through all of the host's sockets. */
static bool search_proc(const Endpoint *theirs, const Endpoint *ours, bool as_ipv4,
                        SocketInfo *ret_info)
{
    AUTO(buffer_free) Buffer wanted = { 0 };
    AUTO(buffer_free) Buffer table = { 0 };

    buffer_printf(&wanted, ": ");
    print_endpoint(theirs, as_ipv4, &wanted);
    print_endpoint(ours, as_ipv4, &wanted);
    if (file_read(AT_FDCWD, as_ipv4 ? "/proc/net/tcp" : "/proc/net/tcp6", MIB(64), &table) < 0)
        return false;

    Bytes rest = buffer_bytes(&table);
    if (!bytes_seek(&rest, wanted.data))
        return false;

    Bytes row = bytes_split(&rest, '\n');
    ret_info->state = take_number(&row, 0, 16);
    ret_info->uid = take_number(&row, 3, 10);
    ret_info->inode = take_number(&row, 1, 10);
    return true;
}

/* A kernel may lack the module tcp_diag, and a filter around the service may refuse netlink. */
static bool find_socket(const Endpoint *theirs, const Endpoint *ours, SocketInfo *ret_info)
{
    return ask_sock_diag(theirs, ours, ret_info) ||
           (IN6_IS_ADDR_V4MAPPED(&ours->address) && search_proc(theirs, ours, true, ret_info)) ||
           search_proc(theirs, ours, false, ret_info);
}

/*
 * A socket that was closed has no inode, and may show as root's. For one that is gone altogether,
 * sock_diag gives whichever listens on its port.
 */
static bool is_open_client(const SocketInfo *info)
{
    return info->inode != 0 && (info->state == TCP_ESTABLISHED || info->state == TCP_FIN_WAIT1 ||
                                info->state == TCP_FIN_WAIT2);
}

/* All users that this user namespace does not map show as one, which is usually nobody. */
static bool may_be_unmapped(unsigned long uid)
{
    AUTO_CLOSE int fd = open("/proc/sys/kernel/overflowuid", O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) Buffer map = { 0 };
    uint64_t overflow_uid;

    if (fd >= 0 && file_read_number(fd, "", &overflow_uid) == 0 && uid != overflow_uid)
        return false;
    return file_read(AT_FDCWD, "/proc/self/uid_map", KIB(64), &map) < 0 ||
           !bytes_contains(buffer_bytes(&map), " 4294967295\n");
}

int peer_identify(Peer *peer, Error *err)
{
    SocketInfo info;
    Endpoint theirs;
    Endpoint ours;

    if (peer->is_known)
        return 0;

    /* If the connection was reset meanwhile, another user's may have taken its ports. */
    if (!find_endpoint(peer->socket_fd, true, &theirs) ||
        !find_endpoint(peer->socket_fd, false, &ours) || !find_socket(&theirs, &ours, &info) ||
        !is_open_client(&info) || !find_endpoint(peer->socket_fd, true, &theirs))
        return error_set(err, ERROR_FORBIDDEN, "the kernel shows no open socket for the caller");
    if (may_be_unmapped(info.uid))
        return error_set(err, ERROR_FORBIDDEN,
                         "the caller has no id in the service's user namespace");
    peer->uid = (uid_t)info.uid;
    peer->is_known = true;
    return 0;
}
