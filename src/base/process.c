#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/cancel.h"
#include "base/file.h"
#include "base/path.h"
#include "base/quantity.h"

enum { ANSWER_TIMEOUT_MS = 60000 };

int process_spawn(char *const *argv, char *const *envp, int fd, int target_fd, pid_t *ret_pid,
                  Error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, target_fd);
    for (int stdio = STDIN_FILENO; stdio <= STDOUT_FILENO; stdio++)
        if (stdio != target_fd)
            posix_spawn_file_actions_addopen(&actions, stdio, "/dev/null", O_RDWR, 0);

#if __GLIBC_PREREQ(2, 34)
    /* Not every library marks its descriptors to be closed. */
    posix_spawn_file_actions_addclosefrom_np(&actions, MAX(target_fd, STDERR_FILENO) + 1);
#endif

    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int code = posix_spawn(ret_pid, argv[0], &actions, &attributes, argv, envp);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    return code ? error_errno(err, "start %s", argv[0]) : 0;
}

int process_wait(pid_t pid)
{
    int status = 0;

    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

static bool is_program(const char *path)
{
    struct stat st;

    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

int process_locate(const char *name, char **ret_path, Error *err)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *search_path = getenv("PATH");

    if (strchr(name, '/')) {
        if (!is_program(name))
            return error_set(err, ERROR_NO_PROGRAM, "%s does not exist or is not a program", name);
        *ret_path = path_resolve(here ? here : "/", name);
        return 0;
    }
    for (Bytes rest = bytes_of(search_path ? search_path : SYSTEM_PATH); rest.size;) {
        Bytes folder = bytes_split(&rest, ':');
        AUTO_FREE char *path = alloc_printf("%.*s/%s", (int)folder.size, folder.data, name);
        if (folder.size && is_program(path))
            return process_locate(path, ret_path, err);
    }
    return error_set(err, ERROR_NO_PROGRAM, "there is no %s on PATH", name);
}

int process_capture(char *const *argv, Buffer *answer, Error *err)
{
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(err, "make a pipe");

    AUTO_CLOSE int read_fd = ends[0];
    int status = process_spawn(argv, environ, ends[1], STDOUT_FILENO, &pid, err);
    close(ends[1]);
    if (status < 0)
        return status;

    if (cancel_wait(CANCEL_NEVER, read_fd, ANSWER_TIMEOUT_MS) < 0 ||
        file_read_fd(read_fd, MIB(1), answer) < 0)
        kill(-pid, SIGKILL);
    return process_wait(pid) == 0 ? 0 : error_set(err, ERROR_NO_PROGRAM, "%s failed", argv[0]);
}
