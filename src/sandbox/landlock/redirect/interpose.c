/* The C library's functions that have a path of their own built in, or that the filter would fail.
 */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "sandbox/landlock/redirect/redirect.h"
#include "sandbox/layout.h"

#define USER_NAME "sandbox"
#define HOST_NAME "localhost"

static bool name_in_shm(const char *prefix, const char *name, char path[NAME_MAX])
{
    name += strspn(name, "/");
    if (*name && !strchr(name, '/') &&
        snprintf(path, NAME_MAX, "/dev/shm/%s%s", prefix, name) < NAME_MAX)
        return true;
    errno = EINVAL;
    return false;
}

INTERPOSE(int, shm_open, const char *name, int flags, mode_t mode)
{
    char path[NAME_MAX];

    return name_in_shm("", name, path) ? open(path, flags | O_NOFOLLOW | O_CLOEXEC, mode) : -1;
}

INTERPOSE(int, shm_unlink, const char *name)
{
    char path[NAME_MAX];

    return name_in_shm("", name, path) ? unlink(path) : -1;
}

/* It has its value before it has its name. */
static int make_semaphore(const char *path, unsigned value)
{
    char draft[] = "/dev/shm/sem.XXXXXX";
    sem_t semaphore = { 0 };

    AUTO_CLOSE int fd = sem_init(&semaphore, 1, value) < 0 ? -1 : mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -1;

    bool is_made =
        write(fd, &semaphore, sizeof(semaphore)) == sizeof(semaphore) && link(draft, path) == 0;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return is_made ? TAKE_FD(fd) : -1;
}

INTERPOSE(sem_t *, sem_open, const char *name, int flags, mode_t mode, unsigned value)
{
    char path[NAME_MAX];

    (void)mode;
    if (!name_in_shm("sem.", name, path))
        return SEM_FAILED;

    AUTO_CLOSE int fd = flags & O_CREAT ? make_semaphore(path, value) : -1;
    if (fd < 0 && (!(flags & O_CREAT) || (errno == EEXIST && !(flags & O_EXCL))))
        fd = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

    void *mapped =
        fd < 0 ? MAP_FAILED : mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return mapped == MAP_FAILED ? SEM_FAILED : mapped;
}

INTERPOSE(int, sem_close, sem_t *semaphore)
{
    return munmap(semaphore, sizeof(*semaphore));
}

INTERPOSE(int, sem_unlink, const char *name)
{
    char path[NAME_MAX];

    return name_in_shm("sem.", name, path) ? unlink(path) : -1;
}

INTERPOSE(FILE *, tmpfile, void)
{
    char path[] = "/tmp/tmpfXXXXXX";
    int fd = mkstemp(path);

    return fd < 0 || unlink(path) < 0 ? NULL : fdopen(fd, "w+");
}

INTERPOSE(FILE *, tmpfile64, void)
{
    return interposed_tmpfile();
}

INTERPOSE(int, truncate, const char *path, off_t size)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);

    return fd < 0 ? -1 : ftruncate(fd, size);
}

INTERPOSE(int, truncate64, const char *path, off_t size)
{
    return interposed_truncate(path, size);
}

/* The host's lists of users and groups don't have a slot's id. */
static struct passwd own_user(void)
{
    return (
        struct passwd){ USER_NAME, "x", getuid(), getgid(), "Sandbox", SANDBOX_HOME, "/bin/sh" };
}

static struct group own_group(void)
{
    static char *const no_members[] = { NULL };

    return (struct group){ USER_NAME, "x", getgid(), (char **)no_members };
}

INTERPOSE(int, getpwuid_r, uid_t id, struct passwd *user, char *room, size_t size,
          struct passwd **ret_user)
{
    if (id != getuid())
        return NEXT(getpwuid_r, __typeof__(getpwuid_r) *)(id, user, room, size, ret_user);
    *user = own_user();
    *ret_user = user;
    return 0;
}

INTERPOSE(int, getgrgid_r, gid_t id, struct group *group, char *room, size_t size,
          struct group **ret_group)
{
    if (id != getgid())
        return NEXT(getgrgid_r, __typeof__(getgrgid_r) *)(id, group, room, size, ret_group);
    *group = own_group();
    *ret_group = group;
    return 0;
}

INTERPOSE(struct passwd *, getpwuid, uid_t id)
{
    static struct passwd user;

    user = own_user();
    return id == user.pw_uid ? &user : NEXT(getpwuid, __typeof__(getpwuid) *)(id);
}

INTERPOSE(struct group *, getgrgid, gid_t id)
{
    static struct group group;

    group = own_group();
    return id == group.gr_gid ? &group : NEXT(getgrgid, __typeof__(getgrgid) *)(id);
}

/* Programs look their own name up, which for the host's might take a name server. */
INTERPOSE(int, gethostname, char *name, size_t size)
{
    if ((size_t)snprintf(name, size, HOST_NAME) < size)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

INTERPOSE(int, uname, struct utsname *names)
{
    int result = NEXT(uname, __typeof__(uname) *)(names);

    if (result == 0)
        strncpy(names->nodename, HOST_NAME, sizeof(names->nodename));
    return result;
}
