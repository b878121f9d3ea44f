/*
 * The loopback of a run that has no network namespace. Its TCP sockets are Unix sockets, so no
 * packet is made, and no port of the host's is taken or reached.
 *
 * A listener is a socket file in the slot's LOOPBACK_FOLDER, named by its address. A client has an
 * abstract name that holds both ends' addresses. From these names, cloche-redirect.so tells a
 * program the addresses that it expects.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

#include "sandbox/layout.h"

#define LOOPBACK_FOLDER SANDBOX_RUNTIME "/loopback"
#define LOOPBACK_MARK "cloche-ip-"

/* It has no padding. */
typedef struct IpAddress {
    unsigned char ip[sizeof(struct in6_addr)]; /* an IPv4 address is mapped */
    in_port_t port;
    sa_family_t family; /* of the socket that has it */
} IpAddress;

enum {
    MAPPED_IPV4_AT = 12,
    LOOPBACK_MARK_BYTES = sizeof(LOOPBACK_MARK) - 1,
    LISTENER_NAME_BYTES = LOOPBACK_MARK_BYTES + 2 * sizeof(IpAddress),
};

typedef struct ClientName {
    sa_family_t family;
    char mark[1 + LOOPBACK_MARK_BYTES + 1]; /* between two NULs */
    char nonce[16];
    IpAddress client;
    IpAddress server; /* as the client gave it, but in the listener's family */
} ClientName;

_Static_assert(sizeof(ClientName) <= sizeof(struct sockaddr_un), "it is a socket's name");

static inline IpAddress ip_address_of(const struct sockaddr_storage *address)
{
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    IpAddress own = { { [10] = 0xFF, 0xFF }, ipv4->sin_port, address->ss_family };

    if (address->ss_family == AF_INET6)
        memcpy(own.ip, &ipv6->sin6_addr, sizeof(own.ip));
    else
        memcpy(own.ip + MAPPED_IPV4_AT, &ipv4->sin_addr, sizeof(ipv4->sin_addr));
    return own;
}

/* `name` has room for LISTENER_NAME_BYTES. */
static inline void listener_name_write(const IpAddress *address, char *name)
{
    name = mempcpy(name, LOOPBACK_MARK, LOOPBACK_MARK_BYTES);
    for (size_t i = 0; i < 2 * sizeof(*address); i++)
        name[i] = (char)('a' + (((const unsigned char *)address)[i / 2] >> i % 2 * 4 & 0xF));
}

static inline bool listener_name_read(const char *path, IpAddress *ret_address)
{
    const char *slash = strrchr(path, '/');
    unsigned char *bytes = (unsigned char *)ret_address;

    if (!slash || strlen(slash + 1) != LISTENER_NAME_BYTES ||
        strncmp(slash + 1, LOOPBACK_MARK, LOOPBACK_MARK_BYTES) != 0)
        return false;

    const char *digits = slash + 1 + LOOPBACK_MARK_BYTES;
    for (size_t i = 0; i < sizeof(*ret_address); i++)
        bytes[i] = (unsigned char)((digits[2 * i] - 'a') | (digits[2 * i + 1] - 'a') << 4);
    return true;
}

/* To what TCP's may grow to, if the host allows it. */
static inline void loopback_widen_send_buffer(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ 4 << 20 }, sizeof(int));
}

/* These are for Cloche and init, whose id for files is the run's. They return -errno on failure. */

int loopback_open(const char *slot_root);

/* Where the proxy listens. */
IpAddress loopback_proxy_address(void);

/* Gives a new socket, which is not listening yet. `takes_over` is for one that may be in use. */
int loopback_bind(int folder_fd, IpAddress address, bool takes_over);

/* Gives an O_PATH descriptor of the file, and the listener's family. */
int loopback_find_listener(int folder_fd, IpAddress address, sa_family_t *ret_family);

/* The address from which a connection to this one comes. */
IpAddress loopback_source_for(IpAddress address);
