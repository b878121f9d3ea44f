/* What the mounts and the network namespace would see to, and not every Landlock can. */
#include <fcntl.h>

#include "sandbox/landlock/process_files.h"
#include "sandbox/landlock/runtime_dir.h"
#include "sandbox/landlock/socket_broker.h"
#include "sandbox/seccomp/rules.h"

// clang-format off
#define OPEN(call, flags) \
    ALLOW_BITS(call, flags, O_ACCMODE | O_TRUNC, O_RDONLY), \
    ALLOW_BITS(call, flags, O_ACCMODE, O_WRONLY), \
    ALLOW_BITS(call, flags, O_ACCMODE, O_RDWR)

#define IOCTL_UNLIKE(bit) ALLOW_BITS(ioctl, 1, 0x100U << (bit), ~('X' << 8) & 0x100U << (bit))

#define NO_ATTRIBUTES(call) { SCMP_SYS(call), SCMP_ACT_ERRNO(ENOTSUP), 0, { { 0 } } }
#define XATTR(call) NO_ATTRIBUTES(call), NO_ATTRIBUTES(l##call), NO_ATTRIBUTES(f##call)

#define UNIX(call, type) \
    { SCMP_SYS(call), SCMP_ACT_ALLOW, 2, \
      { INT_IS(0, AF_UNIX), { 1, SCMP_CMP_MASKED_EQ, SOCKET_TYPE_BITS, type } } }
// clang-format on

static const Rule rules[] = {
    /* Before its ABI 3, Landlock lets a file be truncated that can't be opened for writing. */
    OPEN(open, 1),
    OPEN(openat, 2),

    { SCMP_SYS(openat2), SCMP_ACT_NOTIFY, 1, { INT_IS(0, (uint32_t)PROCESS_FILES_FD) } },

    /* In its other modes, it takes disk beyond RLIMIT_FSIZE. */
    { SCMP_SYS(fallocate), SCMP_ACT_ALLOW, 1, { INT_IS(1, 0) } },

    /* So do some ioctls of the type 'X'. Every other type differs from it in one of these bits. */
    IOCTL_UNLIKE(0),
    IOCTL_UNLIKE(1),
    IOCTL_UNLIKE(2),
    IOCTL_UNLIKE(3),
    IOCTL_UNLIKE(4),
    IOCTL_UNLIKE(5),
    IOCTL_UNLIKE(6),
    IOCTL_UNLIKE(7),

    /* Landlock leaves extended attributes to the mode of a file, the host's too. */
    XATTR(getxattr),
    XATTR(listxattr),
    XATTR(setxattr),
    XATTR(removexattr),

    /* See socket_broker.h. An option, as to join a multicast group, may send a packet. */
    UNIX(socket, SOCK_STREAM),
    UNIX(socket, SOCK_SEQPACKET),
    UNIX(socketpair, SOCK_STREAM),
    UNIX(socketpair, SOCK_SEQPACKET),
    { SCMP_SYS(socket), SCMP_ACT_NOTIFY, 1, { INT_IS(0, AF_INET) } },
    { SCMP_SYS(socket), SCMP_ACT_NOTIFY, 1, { INT_IS(0, AF_INET6) } },
    { SCMP_SYS(bind), SCMP_ACT_NOTIFY, 0, { { 0 } } },
    { SCMP_SYS(setsockopt), SCMP_ACT_ALLOW, 1, { { 1, SCMP_CMP_EQ, SOL_SOCKET, 0 } } },
    { SCMP_SYS(setsockopt), SCMP_ACT_ERRNO(0), 1, { { 1, SCMP_CMP_NE, SOL_SOCKET, 0 } } },
};

const SeccompRules landlock_seccomp_rules = { NULL, RUNTIME_LANDLOCK_FILTER, NULL, rules,
                                              ARRAY_SIZE(rules) };
