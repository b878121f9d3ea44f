#include "sandbox/landlock/redirect/redirect.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "sandbox/landlock/runtime_dir.h"
#include "sandbox/layout.h"

static const char *const folders[] = { SANDBOX_REDIRECTED };

/* RUNTIME_UNREDIRECTED, which begins with the runtime directory. It is read once, at the start. */
static char unredirected[32768];

/* Only a zygote has any, and they are for its forks. Its imports are to go by the files' modes. */
static void set_capabilities_aside(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

    if (syscall(SYS_capget, &header, data) == 0 && data[0].effective) {
        data[0].effective = 0;
        syscall(SYS_capset, &header, data);
    }
}

__attribute__((constructor)) static void start(void)
{
    char path[RUNTIME_DIR_PATH_BYTES + sizeof(RUNTIME_UNREDIRECTED)] = { 0 };
    int saved = errno;
    Dl_info library;

    set_capabilities_aside();
    if (dladdr(unredirected, &library) && strchr(library.dli_fname, '/')) {
        size_t size = (size_t)(strrchr(library.dli_fname, '/') - library.dli_fname);
        if (size < RUNTIME_DIR_PATH_BYTES)
            memcpy(mempcpy(path, library.dli_fname, size), RUNTIME_UNREDIRECTED,
                   sizeof(RUNTIME_UNREDIRECTED));
    }

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, unredirected, sizeof(unredirected) - 2) < 0)
        unredirected[0] = '\0';
    redirect_search_path();
    errno = saved;
}

/* Gives what follows `folder` in `path`, or NULL if it is not within it. */
static const char *rest_of(const char *path, const char *folder)
{
    size_t size = strlen(folder);

    return strncmp(path, folder, size) == 0 && (path[size] == '/' || !path[size]) ? path + size
                                                                                  : NULL;
}

/* With a folder on the way to it, since `mkdir -p` enters each in turn. */
static bool leads_to(const char *path, const char *folder)
{
    return rest_of(path, folder) || (path[1] && rest_of(folder, path));
}

/* An interpreter may really live in such a folder, as a venv in /tmp does. */
static bool is_the_hosts(const char *path, const char *folder)
{
    bool is_top = strcmp(path, folder) == 0;

    for (const char *real = unredirected; *real; real += strlen(real) + 1)
        if (is_top ? rest_of(path, real) != NULL : leads_to(path, real))
            return true;
    return false;
}

/* This may run between fork() and execve(), or in a signal handler, so it keeps away from stdio. */
static char *append_slot(char *end)
{
    char digits[16];
    char *first = digits + sizeof(digits);

    *--first = '\0';
    for (uid_t id = getuid(); id; id /= 10)
        *--first = (char)('0' + id % 10);
    return stpcpy(stpcpy(stpcpy(end, unredirected), "/"), first);
}

/* Gives what follows the slot's folder, or NULL. */
static const char *rest_of_slot(const char *path)
{
    const char *rest = rest_of(path, unredirected);
    size_t digits = rest && *rest ? strspn(rest + 1, "0123456789") : 0;

    return digits && (rest[1 + digits] == '/' || !rest[1 + digits]) ? rest + 1 + digits : NULL;
}

const char *redirect(const char *path, char room[PATH_MAX])
{
    if (!path || *path != '/' || !*unredirected ||
        strlen(path) >= PATH_MAX - RUNTIME_DIR_PATH_BYTES)
        return path;

    const char *inside = rest_of_slot(path);
    if (inside) {
        stpcpy(append_slot(room), inside);
        return strcmp(room, path) == 0 ? path : room;
    }

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (!leads_to(path, folders[i]) || is_the_hosts(path, folders[i]))
            continue;
        stpcpy(append_slot(room), path);
        return room;
    }
    return path;
}

bool redirect_is_above_slots(const char *path)
{
    size_t size = path ? strlen(path) : 0;

    while (size && path[size - 1] == '/')
        size--;
    return size && strncmp(unredirected, path, size) == 0 && unredirected[size] == '/';
}
