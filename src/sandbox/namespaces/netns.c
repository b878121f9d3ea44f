#include "sandbox/namespaces/netns.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "model/host_rule.h"
#include "sandbox/layout.h"

static int bind_to(int type, const char *ip, uint16_t port)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
    AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    inet_pton(AF_INET, ip, &address.sin_addr);

    /* A session's next step listens while the connections of its last are still closing. */
    if (type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    return fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? -1 : TAKE_FD(fd);
}

int netns_set_up(int *ret_dns_fd, Error *err)
{
    struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        return error_errno(err, "bring up the loopback interface");
    *ret_dns_fd = bind_to(SOCK_DGRAM, SANDBOX_DNS_ADDRESS, 53);
    return *ret_dns_fd < 0 ? error_errno(err, "bind the DNS stub") : 0;
}

int netns_listen_for_proxy(const Slot *slot, int *ret_listener_fd, Error *err)
{
    (void)slot;
    *ret_listener_fd = bind_to(SOCK_STREAM, SANDBOX_PROXY, SANDBOX_PROXY_PORT);
    if (*ret_listener_fd < 0 || listen(*ret_listener_fd, SOMAXCONN) < 0)
        return error_errno(err, "listen for the proxy");
    return 0;
}
