/* The calls that the mounts and the network namespace make harmless. */
#include <linux/netlink.h>
#include <netinet/in.h>

#include "sandbox/seccomp/rules.h"

static const char *const allowed[] = {
    "open openat openat2 truncate fallocate ioctl setsockopt bind",
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr",
    "removexattr lremovexattr fremovexattr",
    "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
    NULL,
};

// clang-format off
#define SOCKET(family, protocol) \
    { SCMP_SYS(socket), SCMP_ACT_ALLOW, 2, { INT_IS(0, family), INT_IS(2, protocol) } }
// clang-format on

static const Rule rules[] = {
    /* Other families and protocols are kernel code that no script needs; vsock is a way out. */
    SOCKET(AF_UNIX, 0),
    SOCKET(AF_INET, 0),
    SOCKET(AF_INET, IPPROTO_TCP),
    SOCKET(AF_INET, IPPROTO_UDP),
    SOCKET(AF_INET6, 0),
    SOCKET(AF_INET6, IPPROTO_TCP),
    SOCKET(AF_INET6, IPPROTO_UDP),
    SOCKET(AF_NETLINK, NETLINK_ROUTE), /* how the C library lists interfaces */
    { SCMP_SYS(socketpair), SCMP_ACT_ALLOW, 1, { INT_IS(0, AF_UNIX) } },
};

const SeccompRules namespaces_seccomp_rules = { RUNTIME_FILTER, RUNTIME_STRICT_FILTER, allowed,
                                                rules, ARRAY_SIZE(rules) };
