#include "sandbox/landlock/process_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "sandbox/host/seccomp_notify.h"

static const char *const names[] = { PROCESS_FILE_NAMES, NULL };

static bool is_id(Bytes name)
{
    return bytes_leading_digits(name) == name.size;
}

static bool is_given(Bytes path)
{
    Bytes name = bytes_split(&path, '/');

    if (bytes_equal(name, "task") && is_id(bytes_split(&path, '/')))
        name = bytes_split(&path, '/');
    return path.size == 0 && bytes_equal_any(name, names);
}

/* A process that can't be read, as init can't, has files that belong to root. */
static int open_own(const StoppedCall *call, Bytes path)
{
    Bytes process = bytes_split(&path, '/');
    bool is_self = bytes_equal(process, "self") || bytes_equal(process, "thread-self");
    struct stat st;

    if (!is_given(path) || !(is_self || is_id(process)))
        return -EACCES;

    AUTO_FREE char *whole = alloc_printf(
        "/proc/%lu/%s", is_self ? call->notif.pid : strtoul(process.data, NULL, 10), path.data);
    AUTO_CLOSE int fd = open(whole, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    return fstat(fd, &st) == 0 && st.st_uid == call->origin.run_uid ? TAKE_FD(fd) : -EACCES;
}

/* To list /proc gives only the ids, which a run could also try one by one. */
int process_files_open(const StoppedCall *call)
{
    const __u64 *args = call->notif.data.args;
    char path[PROCESS_FILE_PATH_BYTES + 1] = { 0 };

    if (!call->origin.mode->read_memory((pid_t)call->notif.pid, args[1], path, sizeof(path) - 1))
        return -EACCES;
    if (*path)
        return open_own(call, bytes_of(path));

    int fd = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}
