/*
 * The seccomp allow-list. This program runs as Cloche is built, perhaps on another architecture
 * than the one that it is given, and writes a file of BPF for each Variant.
 */

#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "sandbox/landlock/socket_broker.h"
#include "sandbox/layout.h"
#include "sandbox/protocol.h"
#include "sandbox/seccomp/forbidden_calls.h"

typedef enum Variant {
    VARIANT_USUAL,
    VARIANT_STRICT,   /* for a run with no memory cgroup */
    VARIANT_LANDLOCK, /* for one with no namespaces */
    VARIANT_COUNT,
} Variant;

#define UNKNOWN_CALL SCMP_ACT_ERRNO(ENOSYS)

/*
 * Whatever is not listed gets ENOSYS, as from an older kernel, which runtimes take in their stride.
 * That includes clone3 (its flags are out of a filter's sight), io_uring (it would bypass the
 * filter), ptrace, userfaultfd and perf_event_open. A name that this architecture lacks is skipped.
 */
static const char *const allowed[] = {
    /* Files. The mounts and Landlock decide which. */
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2",
    "creat close close_range lseek dup dup2 dup3 flock pipe pipe2 sendfile splice tee",
    "copy_file_range fsync fdatasync sync_file_range fadvise64 readahead",
    "ftruncate stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2",
    "getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir rename renameat renameat2 link",
    "linkat symlink symlinkat unlink unlinkat readlink readlinkat mknod mknodat umask chmod fchmod",
    "fchmodat fchmodat2 utime utimes utimensat futimesat",
    /* Memory. */
    "brk mmap munmap mremap mprotect msync mincore madvise mlock mlock2 munlock mlockall",
    "munlockall membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy map_shadow_stack",
    /* Processes and threads. Their namespace or their user id keeps them from any other. */
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp",
    "setpgid getsid setsid set_tid_address set_robust_list rseq arch_prctl prctl futex futex_waitv",
    "pidfd_open pidfd_send_signal getrlimit setrlimit getrusage times getpriority setpriority",
    "ioprio_get sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam",
    "sched_getscheduler sched_setscheduler sched_getattr sched_get_priority_max",
    "sched_get_priority_min sched_rr_get_interval getcpu",
    /* Identity. There is only one user to be, and no capability to gain. */
    "getuid geteuid getgid getegid getresuid getresgid getgroups setuid setgid setreuid setregid",
    "setresuid setresgid setfsuid setfsgid setgroups capget capset",
    /* Signals, time and waiting. */
    "tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend",
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause alarm",
    "restart_syscall time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep",
    "getitimer setitimer timer_create timer_settime timer_gettime timer_getoverrun timer_delete",
    "timerfd_create timerfd_settime timerfd_gettime select pselect6 poll ppoll epoll_create",
    "epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2",
    /* Sockets that exist already. */
    "bind listen accept accept4 shutdown getsockname getpeername getsockopt recvfrom recvmsg",
    "recvmmsg",
    /* The machine. The last three fail as for any plain user, which programs may count on. */
    "uname sysinfo getrandom chroot clock_settime settimeofday",
    NULL,
};

static const char *const allowed_with_namespaces[] = {
    "open openat openat2 truncate fallocate ioctl setsockopt",
    "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr",
    "removexattr lremovexattr fremovexattr",
    "inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
    NULL,
};

/* These hold memory that belongs to no process, where a watchdog would not see it. */
static const char *const allowed_with_cgroup[] = {
    "memfd_create shmget shmat shmdt shmctl semget semop semtimedop semctl",
    "msgget msgsnd msgrcv msgctl",
    NULL,
};

typedef struct Rule {
    int call;
    uint32_t action;
    unsigned count;
    struct scmp_arg_cmp conditions[2];
} Rule;

// clang-format off
/* The kernel reads only the lower half of an int argument, so the filter must too. */
#define INT_IS(index, value) { index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value }
#define SOCKET(family, protocol) \
    { SCMP_SYS(socket), SCMP_ACT_ALLOW, 2, { INT_IS(0, family), INT_IS(2, protocol) } }

#define ALLOW_BITS(call, index, mask, value) \
    { SCMP_SYS(call), SCMP_ACT_ALLOW, 1, { { index, SCMP_CMP_MASKED_EQ, mask, value } } }

#define REPORT(call) { SCMP_SYS(call), SCMP_ACT_NOTIFY, 0, { { 0 } } }
#define REPORT_ALSO(call) REPORT(call),
#define REPORT_BIT(call, index, bit) \
    { SCMP_SYS(call), SCMP_ACT_NOTIFY, 1, { { index, SCMP_CMP_MASKED_EQ, bit, bit } } }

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

#define FCNTLS(first, count) \
    { SCMP_SYS(fcntl), SCMP_ACT_ALLOW, 1, { { 1, SCMP_CMP_MASKED_EQ, 0U - (count), first } } }

/* Giving a file to root must fail with EPERM as it does outside, not EINVAL for an unknown user. */
#define CHOWN(call, user) \
    { SCMP_SYS(call), SCMP_ACT_ERRNO(EPERM), 1, { { user, SCMP_CMP_EQ, 0, 0 } } }, \
    { SCMP_SYS(call), SCMP_ACT_ALLOW, 1, { { user, SCMP_CMP_NE, 0, 0 } } }
// clang-format on

static const Rule rules[] = {
    FORBIDDEN_CALLS(REPORT_ALSO) REPORT(connect),
    REPORT(sendmmsg),

    /* A send is reported if it may name a destination. */
    { SCMP_SYS(sendto), SCMP_ACT_ALLOW, 1, { { 4, SCMP_CMP_EQ, 0, 0 } } },
    { SCMP_SYS(sendto), SCMP_ACT_NOTIFY, 1, { { 4, SCMP_CMP_NE, 0, 0 } } },
    { SCMP_SYS(sendmsg),
      SCMP_ACT_ALLOW,
      2,
      { { 3, SCMP_CMP_EQ, MESSAGE_UNWATCHED, 0 }, { 2, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0 } } },
    { SCMP_SYS(sendmsg), SCMP_ACT_NOTIFY, 1, { { 3, SCMP_CMP_NE, MESSAGE_UNWATCHED, 0 } } },

    { SCMP_SYS(kill), SCMP_ACT_ALLOW, 1, { { 0, SCMP_CMP_NE, FAST_EXIT_PID, 0 } } },
    { SCMP_SYS(kill), SCMP_ACT_NOTIFY, 1, { { 0, SCMP_CMP_EQ, FAST_EXIT_PID, 0 } } },

    { SCMP_SYS(clone), SCMP_ACT_ALLOW, 1, { { 0, SCMP_CMP_MASKED_EQ, FORBIDDEN_CLONE_FLAGS, 0 } } },

    CHOWN(chown, 1),
    CHOWN(fchown, 1),
    CHOWN(lchown, 1),
    CHOWN(fchownat, 2),

    /* All but taking a lease (1024) or a delegation (1040), which would keep a file from Cloche. */
    FCNTLS(0, 1024),
    FCNTLS(1025, 1),
    FCNTLS(1026, 2),
    FCNTLS(1028, 4),
    FCNTLS(1032, 8),

    /* Init has the same user, so its limits could be lowered to blind the watchdog. */
    { SCMP_SYS(prlimit64), SCMP_ACT_ALLOW, 1, { INT_IS(0, 0) } },
    { SCMP_SYS(prlimit64), SCMP_ACT_ALLOW, 1, { { 2, SCMP_CMP_EQ, 0, 0 } } },
};

static const Rule rules_with_namespaces[] = {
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

/* What the mounts and the network namespace would see to, and not every Landlock can. */
static const Rule rules_without_namespaces[] = {
    /* Before its ABI 3, Landlock lets a file be truncated that can't be opened for writing. */
    OPEN(open, 1),
    OPEN(openat, 2),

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

    /* See landlock/socket_broker.h. An option, as to join a multicast group, may send a packet. */
    UNIX(socket, SOCK_STREAM),
    UNIX(socket, SOCK_SEQPACKET),
    UNIX(socketpair, SOCK_STREAM),
    UNIX(socketpair, SOCK_SEQPACKET),
    { SCMP_SYS(socket), SCMP_ACT_NOTIFY, 1, { INT_IS(0, AF_INET) } },
    { SCMP_SYS(socket), SCMP_ACT_NOTIFY, 1, { INT_IS(0, AF_INET6) } },
    { SCMP_SYS(setsockopt), SCMP_ACT_ALLOW, 1, { { 1, SCMP_CMP_EQ, SOL_SOCKET, 0 } } },
    { SCMP_SYS(setsockopt), SCMP_ACT_ERRNO(0), 1, { { 1, SCMP_CMP_NE, SOL_SOCKET, 0 } } },
};

static int add_table(scmp_filter_ctx filter, const Rule *table, size_t count)
{
    int status = 0;

    for (const Rule *rule = table; status == 0 && rule < table + count; rule++)
        status =
            seccomp_rule_add_array(filter, rule->action, rule->call, rule->count, rule->conditions);
    return status;
}

static int allow_names(scmp_filter_ctx filter, const char *const *lines)
{
    int status = 0;

    for (; *lines; lines++) {
        for (Bytes rest = bytes_of(*lines); status == 0 && rest.size;) {
            AUTO_FREE char *name = bytes_to_string(bytes_split(&rest, ' '));
            int call = seccomp_syscall_resolve_name(name);

            if (call != __NR_SCMP_ERROR)
                status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
        }
    }
    return status;
}

static int add_rules(scmp_filter_ctx filter, Variant variant)
{
    int status = allow_names(filter, allowed);

    if (status == 0)
        status = add_table(filter, rules, ARRAY_SIZE(rules));
    for (uint32_t flag = 1; status == 0 && flag; flag <<= 1)
        if (flag & FORBIDDEN_CLONE_FLAGS)
            status = add_table(filter, &(Rule)REPORT_BIT(clone, 0, flag), 1);
    if (status < 0)
        return status;
    if (variant == VARIANT_LANDLOCK)
        return add_table(filter, rules_without_namespaces, ARRAY_SIZE(rules_without_namespaces));

    status = allow_names(filter, allowed_with_namespaces);
    if (status == 0 && variant == VARIANT_USUAL)
        status = allow_names(filter, allowed_with_cgroup);
    return status < 0 ? status
                      : add_table(filter, rules_with_namespaces, ARRAY_SIZE(rules_with_namespaces));
}

/* A rule names its call by the number that it has here, and libseccomp translates that. */
static int aim_at(scmp_filter_ctx filter, uint32_t architecture)
{
    if (architecture == seccomp_arch_native())
        return 0;

    int status = seccomp_arch_add(filter, architecture);
    return status == 0 ? seccomp_arch_remove(filter, SCMP_ARCH_NATIVE) : status;
}

static int compile(scmp_filter_ctx filter, uint32_t architecture, Variant variant, int fd)
{
    int status = aim_at(filter, architecture);

    if (status == 0)
        status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, UNKNOWN_CALL);

    /* A binary search: the kernel runs the filter for every call number as it loads it. */
    if (status == 0)
        status = seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    if (status == 0)
        status = add_rules(filter, variant);
    return status == 0 ? seccomp_export_bpf(filter, fd) : status;
}

static bool write_filter(const char *path, uint32_t architecture, Variant variant)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    int status = fd < 0 ? -errno : 0;
    scmp_filter_ctx filter = seccomp_init(UNKNOWN_CALL);

    if (status == 0)
        status = filter ? compile(filter, architecture, variant, fd) : -ENOSYS;
    seccomp_release(filter);
    if (status < 0)
        fprintf(stderr, "compile the seccomp filter %s: %s\n", path, strerror(-status));
    return status == 0;
}

int main(int argc, char **argv)
{
    /* What every supported kernel has. The one that builds Cloche need not be among them. */
    enum { API_WITH_NOTIFICATIONS = 5 };

    uint32_t architecture = argc == 2 + VARIANT_COUNT ? seccomp_arch_resolve_name(argv[1]) : 0;
    if (!architecture || seccomp_api_set(API_WITH_NOTIFICATIONS) != 0) {
        fputs("usage: write-filters ARCHITECTURE USUAL STRICT LANDLOCK\n", stderr);
        return EXIT_FAILURE;
    }
    for (Variant variant = 0; variant < VARIANT_COUNT; variant++)
        if (!write_filter(argv[2 + variant], architecture, variant))
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
