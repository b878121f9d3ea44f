/* Starting a trusted program from a threaded one, and holding a process by descriptor. */
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

/*
 * Starts argv[0] in a session of its own, with default signal handling, `fd` as descriptor
 * `target_fd`, and /dev/null for whichever of stdin and stdout that leaves.
 */
int process_spawn(char *const *argv, char *const *envp, int fd, int target_fd, pid_t *ret_pid,
                  Error *err);

/*
 * The absolute path of a program, looked for on PATH if `name` has no slash. Links are not
 * resolved: a venv's Python knows its venv by the link that it was started as.
 */
int process_locate(const char *name, char **ret_path, Error *err);

/* Runs a program with our environment and folder, and appends what it prints. */
int process_capture(char *const *argv, Buffer *answer, Error *err);

/* Reaps a child and returns its wait status. */
int process_wait(pid_t pid);

/* The C library has wrappers for these only from version 2.36. */
static inline int process_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static inline int process_signal(int pidfd, int signal)
{
    return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

static inline int process_copy_fd(int pidfd, int fd)
{
    return (int)syscall(SYS_pidfd_getfd, pidfd, fd, 0);
}
