#include "sandbox/jail/seccomp.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "sandbox/layout.h"

/* Linux 5.19: once Cloche is looking at a call, only a fatal signal interrupts it. */
enum { FILTER_WAIT_KILLABLE = 1 << 5 };

enum { MAX_INSTRUCTIONS = 1024 };

typedef struct Filter {
    unsigned short count;
    struct sock_filter code[MAX_INSTRUCTIONS];
} Filter;

/* Empty unless this process holds the other half: a fork inherits the two together. */
static Filter short_half;

static int read_filter(const char *path, Filter *ret_filter, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, ret_filter->code, sizeof(ret_filter->code));

    if (size < 0)
        return error_errno(err, "read %s", path);
    if (size == sizeof(ret_filter->code))
        return error_set(err, ERROR_TOO_LARGE, "%s is too long", path);
    ret_filter->count = (unsigned short)((size_t)size / sizeof(*ret_filter->code));
    return 0;
}

static int load(Filter *filter, unsigned flags)
{
    struct sock_fprog program = { filter->count, filter->code };

    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

static int load_with_listener(Filter *filter, Jailed *jailed, int *ret_listener_fd, Error *err)
{
    *ret_listener_fd = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | FILTER_WAIT_KILLABLE);
    jailed->is_held_fast = *ret_listener_fd >= 0;
    if (*ret_listener_fd < 0 && errno == EINVAL)
        *ret_listener_fd = load(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    return *ret_listener_fd < 0 ? error_errno(err, "load the seccomp filter") : 0;
}

static int load_whole(const JailOrder *order, Jailed *jailed, int *ret_listener_fd, Error *err)
{
    char path[YARD_PATH_BYTES + sizeof(OWN_LANDLOCK_FILTER)];
    Filter filter;

    if (yard_is_used(&order->yard))
        stpcpy(stpcpy(path, order->yard.own), OWN_LANDLOCK_FILTER);
    else
        stpcpy(stpcpy(path, SANDBOX_OWN), order->strict ? OWN_STRICT_FILTER : OWN_FILTER);
    if (read_filter(path, &filter, err) < 0)
        return error_return(err);
    return load_with_listener(&filter, jailed, ret_listener_fd, err);
}

int seccomp_prepare_forks(Error *err)
{
    Filter long_half;

    if (read_filter(SANDBOX_OWN OWN_ZYGOTE_FILTER, &long_half, err) < 0)
        return error_return(err);
    if (load(&long_half, 0) < 0)
        return error_errno(err, "load the zygote's seccomp filter");
    return read_filter(SANDBOX_OWN OWN_FORK_FILTER, &short_half, err);
}

int seccomp_apply(const JailOrder *order, Jailed *jailed, int *ret_listener_fd, Error *err)
{
    if (short_half.count && !order->strict && !yard_is_used(&order->yard))
        return load_with_listener(&short_half, jailed, ret_listener_fd, err);
    return load_whole(order, jailed, ret_listener_fd, err);
}
