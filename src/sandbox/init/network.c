#include "sandbox/init/network.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "sandbox/layout.h"

int network_set_up(int *ret_resolver_fd, Error *err)
{
    struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(53) };

    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
        return error_errno(err, "bring up the loopback interface");

    inet_pton(AF_INET, SANDBOX_RESOLVER, &address.sin_addr);
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return error_errno(err, "bind the resolver");

    *ret_resolver_fd = TAKE_FD(fd);
    return 0;
}
