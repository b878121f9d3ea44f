/*
 * The C library's functions that take a path. None of its headers is included here. On the
 * supported architectures, six integers pass for any of their lists of arguments, and a long for
 * any result.
 */
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

#include "sandbox/landlock/redirect/fallbacks.h"
#include "sandbox/landlock/redirect/redirect.h"

enum {
    MAX_ARGUMENTS = 6,
    WORKING_DIRECTORY = -100, /* AT_FDCWD */
    NO_PLACE = -1,
};

/* The first two fail with -1, and the others with NULL. */
typedef enum Opens { OPENS_NUMBER, OPENS_LISTING, OPENS_STREAM, OPENS_FOLDER } Opens;

typedef long Function(long, long, long, long, long, long);

static long redirect_argument(long argument, char *room)
{
    return (long)redirect((const char *)argument, room);
}

static long pass_on(Function *next, const long *a)
{
    return next(a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long with_path(Function *next, long *arguments, int place)
{
    char room[PATH_MAX];

    arguments[place] = redirect_argument(arguments[place], room);
    return pass_on(next, arguments);
}

static bool starts_with(const char *path, const char *start)
{
    return strncmp(path, start, strlen(start)) == 0;
}

static long open_in_proc(const char *path, Opens opens)
{
    int fd = fallback_open_in_proc(path);

    return opens == OPENS_NUMBER
               ? fd
               : (long)(opens == OPENS_STREAM ? fallback_stream : fallback_folder)(fd);
}

/*
 * The kernel follows a link from /usr into the host's /etc, which is closed, where the run has its
 * own file of that name. LibreOffice has links to /var too, and must be able to list what it can
 * stat.
 */
static long with_path_to_read(Function *next, long *arguments, int place, Opens opens)
{
    const char *path = (const char *)arguments[place];
    long result = with_path(next, arguments, place);
    char real[PATH_MAX];

    if ((opens <= OPENS_LISTING ? (int)result >= 0 : result != 0) || errno != EACCES)
        return result;
    if (starts_with(path, "/proc") && opens != OPENS_LISTING)
        return open_in_proc(path, opens);
    if (!starts_with(path, "/usr/"))
        return result;

    bool is_resolved = NEXT(realpath, char *(*)(const char *, char *))(path, real);
    errno = EACCES;
    if (is_resolved && starts_with(real, "/etc/"))
        arguments[place] = (long)real;
    else if (is_resolved && starts_with(real, "/var/") && opens == OPENS_FOLDER)
        arguments[place] = (long)EMPTY_FOLDER;
    else
        return result;
    return with_path(next, arguments, place);
}

/* LibreOffice resolves a path part by part, and would put the slot in place of its own /tmp. */
static long with_path_to_resolve(Function *next, long *arguments, int place)
{
    return redirect_is_above_slots((const char *)arguments[place])
               ? pass_on(next, arguments)
               : with_path(next, arguments, place);
}

/* `cp -a src/. .` and `tar x` end by giving the working directory the mode and times of the source.
 */
static long with_path_to_change(Function *next, long *arguments, int folder_place, int place)
{
    const char *path = place == NO_PLACE ? NULL : (const char *)arguments[place];
    int folder_fd = folder_place == NO_PLACE ? WORKING_DIRECTORY : (int)arguments[folder_place];
    long result = path ? with_path(next, arguments, place) : pass_on(next, arguments);

    return (int)result < 0 && errno == EPERM && fallback_is_shared_folder(folder_fd, path) ? 0
                                                                                           : result;
}

static long with_paths(Function *next, long *arguments, int first, int second)
{
    char room[PATH_MAX];

    arguments[first] = redirect_argument(arguments[first], room);
    return with_path(next, arguments, second);
}

/* The function fills its first argument in, and perhaps returns it. */
static long with_template(Function *next, long *arguments, int place)
{
    char *template = (char *)arguments[place];
    char room[PATH_MAX];

    arguments[place] = redirect_argument(arguments[place], room);
    long result = pass_on(next, arguments);
    if (arguments[place] == (long)room)
        memcpy(template, room + strlen(room) - strlen(template), strlen(template));
    return result == (long)room ? (long)template : result;
}

#define WRAP(name, how, ...)                                                                       \
    EXPORT Function redirected_##name __asm__(#name);                                              \
    long redirected_##name(long a, long b, long c, long d, long e, long f)                         \
    {                                                                                              \
        return how(NEXT(name, Function *), (long[MAX_ARGUMENTS]){ a, b, c, d, e, f },              \
                   __VA_ARGS__);                                                                   \
    }

/* With the place of the path among the arguments. */
#define PATH(name, place) WRAP(name, with_path, place)
#define PATH_64(name, place) PATH(name, place) PATH(name##64, place)
#define OPEN(name, place) WRAP(name, with_path_to_read, place, OPENS_NUMBER)
#define LIST(name) WRAP(name, with_path_to_read, 0, OPENS_LISTING)
#define OPEN_STREAM(name) WRAP(name, with_path_to_read, 0, OPENS_STREAM)
#define CHANGE(name) WRAP(name, with_path_to_change, NO_PLACE, 0)
#define CHANGE_AT(name) WRAP(name, with_path_to_change, 0, 1)
#define CHANGE_FD(name) WRAP(name, with_path_to_change, 0, NO_PLACE)
#define RESOLVE(name) WRAP(name, with_path_to_resolve, 0)
#define PATHS(name, first, second) WRAP(name, with_paths, first, second)
#define TEMPLATE(name) WRAP(name, with_template, 0)

// clang-format off
OPEN(open, 0) OPEN(open64, 0) OPEN(__open_2, 0) OPEN(__open64_2, 0)
OPEN(openat, 1) OPEN(openat64, 1) OPEN(__openat_2, 1) OPEN(__openat64_2, 1)
LIST(scandir) LIST(scandir64) OPEN_STREAM(fopen) OPEN_STREAM(fopen64)
WRAP(opendir, with_path_to_read, 0, OPENS_FOLDER)
PATH_64(creat, 0) PATH_64(freopen, 0) PATH(chdir, 0)

PATH_64(stat, 0) PATH_64(lstat, 0) PATH_64(fstatat, 1) PATH(statx, 1)
PATH_64(__xstat, 1) PATH_64(__lxstat, 1) PATH_64(__fxstatat, 2)
PATH_64(statfs, 0) PATH_64(statvfs, 0) PATH(pathconf, 0)
PATH(access, 0) PATH(faccessat, 1) PATH(eaccess, 0) PATH(euidaccess, 0)
PATH(readlink, 0) PATH(readlinkat, 1) PATH(__readlink_chk, 0) PATH(__readlinkat_chk, 1)
RESOLVE(realpath) RESOLVE(__realpath_chk) RESOLVE(canonicalize_file_name)

PATH(mkdir, 0) PATH(mkdirat, 1) PATH(mkfifo, 0) PATH(mkfifoat, 1) PATH(mknod, 0) PATH(mknodat, 1)
PATH(rmdir, 0) PATH(unlink, 0) PATH(unlinkat, 1) PATH(remove, 0)
PATHS(rename, 0, 1) PATHS(renameat, 1, 3) PATHS(renameat2, 1, 3)
PATHS(link, 0, 1) PATHS(linkat, 1, 3) PATHS(symlink, 0, 1) PATHS(symlinkat, 0, 2)
TEMPLATE(mkstemp) TEMPLATE(mkstemp64) TEMPLATE(mkostemp) TEMPLATE(mkostemp64)
TEMPLATE(mkstemps) TEMPLATE(mkstemps64) TEMPLATE(mkostemps) TEMPLATE(mkostemps64) TEMPLATE(mkdtemp)

CHANGE(chmod) CHANGE(lchmod) CHANGE_AT(fchmodat) CHANGE_FD(fchmod)
CHANGE(chown) CHANGE(lchown) CHANGE_AT(fchownat) CHANGE_FD(fchown)
CHANGE(utime) CHANGE(utimes) CHANGE(lutimes) CHANGE_AT(utimensat) CHANGE_FD(futimens) CHANGE_FD(futimes)
PATH(getxattr, 0) PATH(lgetxattr, 0) PATH(setxattr, 0) PATH(lsetxattr, 0)
PATH(listxattr, 0) PATH(llistxattr, 0) PATH(removexattr, 0) PATH(lremovexattr, 0)

PATH(posix_spawn, 1) PATH(posix_spawnp, 1)

/* Node makes this call by its number. */
INTERPOSE(long, syscall, long number, long a, long b, long c, long d, long e, long f)
// clang-format on
{
    char room[PATH_MAX];

    return NEXT(syscall, long (*)(long, ...))(
        number, a, number == SYS_statx ? redirect_argument(b, room) : b, c, d, e, f);
}
