/* The list of network interfaces, for which the C library would ask the kernel, and be refused. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>

#include "sandbox/preload/wrap.h"

#define NAME "lo"

enum { FLAGS = IFF_UP | IFF_LOOPBACK | IFF_RUNNING };

typedef struct Addresses {
    struct ifaddrs entries[2];
    struct sockaddr_in ipv4[2]; /* the address and its mask */
    struct sockaddr_in6 ipv6[2];
} Addresses;

INTERPOSE(int, getifaddrs, struct ifaddrs **ret_list)
{
    Addresses *all = malloc(sizeof(*all));

    if (!all)
        return -1;
    *all = (Addresses){
        { { &all->entries[1], NAME, FLAGS, (void *)&all->ipv4[0],
            .ifa_netmask = (void *)&all->ipv4[1] },
          { NULL, NAME, FLAGS, (void *)&all->ipv6[0], .ifa_netmask = (void *)&all->ipv6[1] } },
        { { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } },
          { AF_INET, .sin_addr = { htonl(IN_CLASSA_NET) } } },
        { { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT },
          { AF_INET6, .sin6_addr.s6_addr32 = { ~0U, ~0U, ~0U, ~0U } } },
    };
    *ret_list = all->entries;
    return 0;
}

INTERPOSE(void, freeifaddrs, struct ifaddrs *list)
{
    free(list);
}

INTERPOSE(const struct if_nameindex *, if_nameindex, void)
{
    static const struct if_nameindex names[] = { { 1, NAME }, { 0 } };

    return names;
}

INTERPOSE(void, if_freenameindex, struct if_nameindex *names)
{
    (void)names;
}
