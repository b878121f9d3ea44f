/*
 * The seccomp allow-list, to which each isolation mode adds its rules. This program runs as Cloche
 * is built, perhaps on another architecture than the one that it is given, and writes the BPF.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "sandbox/protocol.h"
#include "sandbox/seccomp/forbidden_calls.h"
#include "sandbox/seccomp/rules.h"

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
    "listen accept accept4 shutdown getsockname getpeername getsockopt recvfrom recvmsg",
    "recvmmsg",
    /* The machine. The last three fail as for any plain user, which programs may count on. */
    "uname sysinfo getrandom chroot clock_settime settimeofday",
    NULL,
};

/* These hold memory that belongs to no process, where a watchdog would not see it. */
static const char *const allowed_with_cgroup[] = {
    "memfd_create shmget shmat shmdt shmctl semget semop semtimedop semctl",
    "msgget msgsnd msgrcv msgctl",
    NULL,
};

// clang-format off
#define REPORT(call) { SCMP_SYS(call), SCMP_ACT_NOTIFY, 0, { { 0 } } }
#define REPORT_ALSO(call) REPORT(call),
#define REPORT_BIT(call, index, bit) \
    { SCMP_SYS(call), SCMP_ACT_NOTIFY, 1, { { index, SCMP_CMP_MASKED_EQ, bit, bit } } }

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

/* Ends the build if libseccomp has failed. */
static void check(int status)
{
    if (status < 0) {
        fprintf(stderr, "compile a seccomp filter: %s\n", strerror(-status));
        exit(EXIT_FAILURE);
    }
}

static void add_table(scmp_filter_ctx filter, const Rule *table, size_t count)
{
    for (const Rule *rule = table; rule < table + count; rule++)
        check(seccomp_rule_add_array(filter, rule->action, rule->call, rule->count,
                                     rule->conditions));
}

static void allow_names(scmp_filter_ctx filter, const char *const *lines)
{
    for (; lines && *lines; lines++) {
        for (Bytes rest = bytes_of(*lines); rest.size;) {
            AUTO_FREE char *name = bytes_to_string(bytes_split(&rest, ' '));
            int call = seccomp_syscall_resolve_name(name);

            if (call != __NR_SCMP_ERROR)
                check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0));
        }
    }
}

static void add_rules(scmp_filter_ctx filter, const SeccompRules *mode, bool is_strict)
{
    allow_names(filter, allowed);
    add_table(filter, rules, ARRAY_SIZE(rules));
    for (uint32_t flag = 1; flag; flag <<= 1)
        if (flag & FORBIDDEN_CLONE_FLAGS)
            add_table(filter, &(Rule)REPORT_BIT(clone, 0, flag), 1);
    allow_names(filter, mode->allowed);
    if (!is_strict)
        allow_names(filter, allowed_with_cgroup);
    add_table(filter, mode->rules, mode->rule_count);
}

static void write_filter(const char *folder, uint32_t architecture, const SeccompRules *mode,
                         bool is_strict)
{
    AUTO_FREE char *path =
        alloc_printf("%s%s", folder, is_strict ? mode->strict_filter : mode->filter);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

    check(fd < 0 ? -errno : 0);
    scmp_filter_ctx filter = seccomp_init(UNKNOWN_CALL);
    check(filter ? 0 : -ENOSYS);

    /* A rule names its call by the number that it has here, and libseccomp translates that. */
    if (architecture != seccomp_arch_native()) {
        check(seccomp_arch_add(filter, architecture));
        check(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE));
    }
    check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, UNKNOWN_CALL));

    /* A binary search: the kernel runs the filter for every call number as it loads it. */
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    add_rules(filter, mode, is_strict);
    check(seccomp_export_bpf(filter, fd));
    seccomp_release(filter);
}

int main(int argc, char **argv)
{
    /* What every supported kernel has. The one that builds Cloche need not be among them. */
    enum { API_WITH_NOTIFICATIONS = 5 };

    uint32_t architecture = argc == 3 ? seccomp_arch_resolve_name(argv[1]) : 0;
    if (!architecture || seccomp_api_set(API_WITH_NOTIFICATIONS) != 0) {
        fputs("usage: write-filters ARCHITECTURE FOLDER\n", stderr);
        return EXIT_FAILURE;
    }
    for (unsigned number = 0; number < ISOLATION_COUNT; number++) {
        const SeccompRules *mode = isolation_seccomp_rules(number);

        write_filter(argv[2], architecture, mode, true);
        if (mode->filter)
            write_filter(argv[2], architecture, mode, false);
    }
    return EXIT_SUCCESS;
}
