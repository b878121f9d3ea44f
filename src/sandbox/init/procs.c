#include "sandbox/init/procs.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"

int procs_list(const Slot *slot, StrList *out)
{
    AUTO_CLOSE int proc_fd = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    pid_t init = getpid();
    struct stat st;

    if (file_list(proc_fd, ".", &names) < 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        long pid = strtol(names.items[i], NULL, 10);
        if (pid > 0 && pid != init &&
            (!slot->id || (fstatat(proc_fd, names.items[i], &st, 0) == 0 && st.st_uid == slot->id)))
            strlist_add(out, names.items[i]);
    }
    return 0;
}

/*
 * These calls go by the real id. While an init that is no PID 1 has the program's, only Landlock's
 * ABI 6 keeps the program from signalling it. Before that, the launcher ends a sandbox that does.
 */
static uid_t take_programs_id(void)
{
    uid_t saved_id = getuid();

    if (setresuid(geteuid(), (uid_t)-1, (uid_t)-1) < 0)
        abort();
    return saved_id;
}

static void resume_id(const uid_t *saved_id)
{
    int cause = errno;

    if (setresuid(*saved_id, (uid_t)-1, (uid_t)-1) < 0)
        abort();
    errno = cause;
}

/* The kernel counts processes by their real id, which init may have too. */
int procs_limit(pid_t pid, int resource, uint64_t value)
{
    rlim_t most = value + (resource == RLIMIT_NPROC && getuid() == geteuid());
    AUTO(resume_id) uid_t saved_id = take_programs_id();
    struct rlimit limit;

    /* The host's own limit may be lower. */
    if (prlimit(pid, resource, NULL, &limit) < 0)
        return -1;
    limit.rlim_cur = limit.rlim_max = most < limit.rlim_max ? most : limit.rlim_max;
    return prlimit(pid, resource, &limit, NULL);
}

long procs_seize(pid_t thread)
{
    AUTO(resume_id) uid_t saved_id = take_programs_id();

    return ptrace(PTRACE_SEIZE, thread, NULL, NULL);
}
