#include "sandbox/seccomp/load_filter.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "sandbox/isolation_helpers.h"

/* Linux 5.19: once Cloche is looking at a call, only a fatal signal interrupts it. */
enum { FILTER_WAIT_KILLABLE = 1 << 5 };

enum { MAX_INSTRUCTIONS = 1024 };

static int load(const struct sock_fprog *program, unsigned flags)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, program);
}

int seccomp_apply(const ConfineRequest *request, Confined *confined, int *ret_listener_fd,
                  Error *err)
{
    const ProgramOps *ops = isolation_program_ops(request->slot.mode);
    char path[RUNTIME_DIR_PATH_BYTES + NAME_MAX];
    struct sock_filter code[MAX_INSTRUCTIONS]; /* on the heap, it would cost a fork a dozen pages */

    stpcpy(stpcpy(path, request->runtime_dir.files),
           request->strict ? ops->strict_filter : ops->filter);

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, code, sizeof(code));
    if (size < 0)
        return error_errno(err, "read %s", path);
    if (size == sizeof(code))
        return error_set(err, ERROR_TOO_LARGE, "%s is too long", path);

    struct sock_fprog program = { (unsigned short)((size_t)size / sizeof(*code)), code };
    *ret_listener_fd = load(&program, FILTER_WAIT_KILLABLE);
    confined->waits_killably = *ret_listener_fd >= 0;
    if (*ret_listener_fd < 0 && errno == EINVAL)
        *ret_listener_fd = load(&program, 0);
    return *ret_listener_fd < 0 ? error_errno(err, "load the seccomp filter") : 0;
}
