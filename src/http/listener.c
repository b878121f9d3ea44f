#include "http/listener.h"

#include <netdb.h>

#include "base/address.h"
#include "base/alloc.h"
#include "base/cleanup.h"

enum { BACKLOG = 4096 };

typedef union SocketAddress {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} SocketAddress;

static bool is_loopback(const SocketAddress *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->ipv4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&address->ipv6.sin6_addr);
}

/* A name with both kinds of address gets the one that every client tries. */
static const struct addrinfo *choose(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (address->ai_family == AF_INET)
            return address;
    return addresses;
}

int listener_open(const char *address, OriginPolicy *policy, int *ret_fd, Error *err)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    AUTO(addresses_free) struct addrinfo *found = NULL;
    SocketAddress bound = { 0 };
    long port;

    if (!address_split(address, policy->host, sizeof(policy->host), &port) || port < 0)
        return error_set(err, ERROR_INVALID,
                         "listen takes HOST:PORT, as in 127.0.0.1:5000, not \"%s\"", address);

    AUTO_FREE char *service = alloc_printf("%ld", port);
    int code = getaddrinfo(policy->host, service, &hints, &found);
    if (code != 0)
        return error_set(err, ERROR_INVALID, "listen on %s: %s", address, gai_strerror(code));

    const struct addrinfo *chosen = choose(found);
    if (!policy->any_host && !policy->was_keyed &&
        !is_loopback((const SocketAddress *)(const void *)chosen->ai_addr))
        return error_set(err, ERROR_FAILED,
                         "%s is not a loopback address, and with no key anyone who reached it "
                         "could run code; make one with `cloche keys create TENANT`, or add "
                         "--no-auth if the network itself is trusted",
                         address);

    AUTO_CLOSE int fd = socket(chosen->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
        bind(fd, chosen->ai_addr, chosen->ai_addrlen) < 0 || listen(fd, BACKLOG) < 0 ||
        getsockname(fd, &bound.any, &(socklen_t){ sizeof(bound) }) < 0)
        return error_errno(err, "listen on %s", address);

    policy->port =
        ntohs(bound.any.sa_family == AF_INET ? bound.ipv4.sin_port : bound.ipv6.sin6_port);
    *ret_fd = TAKE_FD(fd);
    return 0;
}
