#include "sandbox/landlock/loopback.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "model/host_rule.h"

static bool is_ipv4(IpAddress address)
{
    return memcmp(address.ip, (unsigned char[MAPPED_IPV4_AT]){ [10] = 0xFF, 0xFF },
                  MAPPED_IPV4_AT) == 0;
}

static IpAddress with_ip(IpAddress address, const char *ip, sa_family_t family)
{
    inet_pton(AF_INET6, ip, address.ip);
    address.family = family;
    return address;
}

static IpAddress wildcard_for(IpAddress address)
{
    return with_ip(address, is_ipv4(address) ? "::ffff:0.0.0.0" : "::", address.family);
}

IpAddress loopback_source_for(IpAddress address)
{
    return with_ip(address, is_ipv4(address) ? "::ffff:127.0.0.1" : "::1", address.family);
}

static bool is_wildcard(IpAddress address)
{
    return memcmp(address.ip, wildcard_for(address).ip, sizeof(address.ip)) == 0;
}

IpAddress loopback_proxy_address(void)
{
    return with_ip((IpAddress){ .port = htons(SANDBOX_PROXY_PORT) }, "::ffff:" SANDBOX_PROXY,
                   AF_INET);
}

int loopback_open(const char *slot_root)
{
    AUTO_FREE char *path = alloc_printf("%s" LOOPBACK_FOLDER, slot_root);
    int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

/* A slot's own path would leave no room for the name. */
static struct sockaddr_un path_for(int folder_fd, IpAddress address)
{
    struct sockaddr_un path = { .sun_family = AF_UNIX };
    int size = snprintf(path.sun_path, sizeof(path.sun_path), "/proc/self/fd/%d/", folder_fd);

    listener_name_write(&address, path.sun_path + size);
    return path;
}

/* A file outlasts its socket. To connect with the wrong type tells, and the socket sees nothing. */
static bool is_bound(int folder_fd, IpAddress address)
{
    struct sockaddr_un path = path_for(folder_fd, address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    return connect(fd, (struct sockaddr *)&path, sizeof(path)) < 0 && errno == EPROTOTYPE;
}

int loopback_bind(int folder_fd, IpAddress address, bool takes_over)
{
    IpAddress rival = is_wildcard(address) ? loopback_source_for(address) : wildcard_for(address);
    struct sockaddr_un path = path_for(folder_fd, address);

    if (!takes_over && (is_bound(folder_fd, address) || is_bound(folder_fd, rival)))
        return -EADDRINUSE;
    unlink(path.sun_path);

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd < 0 || bind(fd, (struct sockaddr *)&path, sizeof(path)) < 0 ? -errno : TAKE_FD(fd);
}

/* IPv6's wildcard takes IPv4 too, whatever the program has set. */
int loopback_find_listener(int folder_fd, IpAddress address, sa_family_t *ret_family)
{
    IpAddress exact = is_wildcard(address) ? loopback_source_for(address) : address;

    exact.family = is_ipv4(exact) ? AF_INET : AF_INET6;

    IpAddress mapped = { .port = exact.port, .family = AF_INET6 };
    memcpy(mapped.ip, exact.ip, sizeof(mapped.ip));

    const IpAddress candidates[] = { exact, mapped, wildcard_for(exact), wildcard_for(mapped),
                                     with_ip(exact, "::", AF_INET6) };
    for (const IpAddress *one = candidates; one < candidates + ARRAY_SIZE(candidates); one++) {
        if (!is_bound(folder_fd, *one))
            continue;

        struct sockaddr_un path = path_for(folder_fd, *one);
        int fd = open(path.sun_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        *ret_family = one->family;
        return fd < 0 ? -errno : fd;
    }
    return -ECONNREFUSED;
}
