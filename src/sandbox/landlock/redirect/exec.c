/* Starting a program whose own name, or whose interpreter's, is to be redirected. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "sandbox/landlock/redirect/redirect.h"

/* This may run after vfork(), so all is on the stack. */
enum {
    MAX_ARGUMENTS = 1024,
    SHEBANG_BYTES = 256,
};

typedef int Exec(const char *path, char *const *argv, char *const *envp);

/* With `first` in the place of argv[0]. */
static int exec_as(Exec *next, const char *path, const char *const *first, char *const *argv,
                   char *const *envp)
{
    const char *all[MAX_ARGUMENTS];
    size_t count = 0;

    while (*first)
        all[count++] = *first++;
    for (char *const *rest = argv + 1; *rest; rest++) {
        if (count == MAX_ARGUMENTS - 1)
            return next(path, argv, envp);
        all[count++] = *rest;
    }
    all[count] = NULL;
    return next(path, (char *const *)all, envp);
}

/* Returns if the file is no script, or its interpreter is where the kernel has looked. */
static void exec_script(Exec *next, const char *path, char *const *argv, char *const *envp)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char line[SHEBANG_BYTES] = { 0 };
    char room[PATH_MAX];

    if (fd < 0 || access(path, X_OK) < 0 || read(fd, line, sizeof(line) - 1) < 2 ||
        strncmp(line, "#!", 2) != 0)
        return;
    line[strcspn(line, "\n")] = '\0';

    char *interpreter = line + 2 + strspn(line + 2, " \t");
    char *end = interpreter + strcspn(interpreter, " \t");
    const char *option = end + strspn(end, " \t");
    bool has_option = *option;

    *end = '\0';
    if (redirect(interpreter, room) == room)
        exec_as(next, room, has_option ? WORDS(room, option, path) : WORDS(room, path), argv, envp);
}

/* Python finds its libraries by argv[0], and dlopen() is not redirected. */
static int exec_redirected(Exec *next, const char *path, char *const *argv, char *const *envp)
{
    char room[PATH_MAX];
    const char *real = redirect(path, room);

    if (!argv || !*argv)
        return next(real, argv, envp);
    if (real == room && strcmp(*argv, path) == 0)
        exec_as(next, real, WORDS(real), argv, envp);
    else
        next(real, argv, envp);

    int cause = errno;
    if ((cause == ENOENT || cause == EACCES) && strchr(real, '/'))
        exec_script(next, real, argv, envp);
    errno = cause;
    return -1;
}

INTERPOSE(int, execve, const char *path, char *const *argv, char *const *envp)
{
    return exec_redirected(NEXT(execve, Exec *), path, argv, envp);
}

INTERPOSE(int, execv, const char *path, char *const *argv)
{
    return interposed_execve(path, argv, environ);
}

INTERPOSE(int, execvpe, const char *path, char *const *argv, char *const *envp)
{
    return exec_redirected(NEXT(execvpe, Exec *), path, argv, envp);
}

INTERPOSE(int, execvp, const char *path, char *const *argv)
{
    return interposed_execvpe(path, argv, environ);
}

/* The C library and Python search it by themselves. */
void redirect_search_path(void)
{
    const char *rest = getenv("PATH");
    char all[4 * PATH_MAX];
    char *end = all;
    bool has_changed = false;

    for (size_t size; rest && (size = strcspn(rest, ":")) < PATH_MAX; rest += size + 1) {
        char folder[PATH_MAX];
        char room[PATH_MAX];

        if (end + PATH_MAX >= all + sizeof(all))
            return;
        *(char *)mempcpy(folder, rest, size) = '\0';
        has_changed |= redirect(folder, room) == room;
        end = stpcpy(end, redirect(folder, room));
        if (!rest[size]) {
            if (has_changed)
                setenv("PATH", all, 1);
            return;
        }
        *end++ = ':';
    }
}
