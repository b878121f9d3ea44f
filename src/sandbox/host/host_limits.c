#include "sandbox/host/host_limits.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/procfs.h"

/* The first to count RLIMIT_NPROC for each user namespace. It has every other call we need. */
enum {
    OLDEST_MAJOR = 5,
    OLDEST_MINOR = 14,
};

int host_check_kernel(Error *err)
{
    struct utsname host;
    char *end;

    if (uname(&host) < 0)
        return error_errno(err, "ask for the kernel's version");

    long major = strtol(host.release, &end, 10);
    long minor = strtol(end + (*end == '.'), NULL, 10);
    if (major < OLDEST_MAJOR || (major == OLDEST_MAJOR && minor < OLDEST_MINOR))
        return error_set(err, ERROR_UNSUPPORTED,
                         "the sandbox needs Linux %d.%d or later, and this is %s", OLDEST_MAJOR,
                         OLDEST_MINOR, host.release);
    return 0;
}

int host_ptrace_scope(void)
{
    return (int)procfs_setting("/proc/sys/kernel/yama/ptrace_scope", 0);
}

unsigned host_core_count(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof(cores), &cores) < 0)
        return (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)CPU_COUNT(&cores);
}
