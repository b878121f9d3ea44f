#include "sandbox/namespaces/rootfs.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/launcher/host_paths.h"
#include "sandbox/launcher/root_contents.h"
#include "sandbox/layout.h"
#include "sandbox/mount.h"

enum {
    MAX_LINKS = 40,
    MIN_MOUNTED_BYTES = 512 * 1024,
};

static const char *const mount_points[] = { SANDBOX_WRITABLE, SANDBOX_SESSION_HOME, SANDBOX_STAGE,
                                            "/proc", "/dev/pts" };
static const char *const devices[] = { "null", "zero", "full", "random", "urandom", "tty" };

static const struct {
    const char *path;
    const char *target;
} links[] = {
    { "/dev/fd", "/proc/self/fd" },       { "/dev/stdin", "/proc/self/fd/0" },
    { "/dev/stdout", "/proc/self/fd/1" }, { "/dev/stderr", "/proc/self/fd/2" },
    { "/dev/ptmx", "pts/ptmx" },          { "/etc/localtime", "/usr/share/zoneinfo/Etc/UTC" },
    { "/etc/mtab", "/proc/self/mounts" }, { "/var/tmp", "/tmp" },
};

static bool is_within_any(const char *path, const StrList *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (path_is_within(path, folders->items[i]))
            return true;
    return false;
}

/*
 * Follows `path` on the host, as the kernel would, and makes each symbolic link on the way again
 * in the new root. Gives the real path, or NULL if it leads nowhere.
 */
static int mirror_links(const char *path, char **ret_real, Error *err)
{
    AUTO_FREE char *done = alloc_string("/");
    AUTO_FREE char *pending = alloc_string(path);
    Bytes rest = bytes_of(pending);

    *ret_real = NULL;
    for (int followed = 0; rest.size;) {
        AUTO_FREE char *part = bytes_to_string(bytes_split(&rest, '/'));
        AUTO_FREE char *next = path_resolve(done, part);
        AUTO_FREE char *on_host = alloc_printf(HOST "%s", next);
        char target[PATH_MAX] = { 0 };

        if (readlink(on_host, target, sizeof(target) - 1) < 0) {
            if (errno != EINVAL)
                return 0;
            free(done);
            done = TAKE_PTR(next);
            continue;
        }
        if (++followed > MAX_LINKS)
            return 0;
        if (root_link(next, target, err) < 0)
            return error_return(err);

        char *longer = alloc_printf("%s/%.*s", target, (int)rest.size, rest.data);
        free(pending);
        pending = longer;
        rest = bytes_of(pending);
        if (*target == '/')
            done[1] = '\0';
    }
    *ret_real = TAKE_PTR(done);
    return 0;
}

static int find_real_paths(const RootSpec *spec, StrList *real_paths, Error *err)
{
    AUTO(strlist_free) StrList paths = root_exposed_paths(spec);

    for (size_t i = 0; i < paths.count; i++) {
        char *real;
        if (mirror_links(paths.items[i], &real, err) < 0)
            return error_return(err);
        if (real)
            strlist_adopt(real_paths, real);
    }

    /* A folder sorts before its content, which then needs no mount of its own. */
    strlist_sort(real_paths);
    return 0;
}

static int bind_from_host(const char *path, Error *err)
{
    AUTO_FREE char *on_host = alloc_printf(HOST "%s", path);
    struct stat st;

    if (stat(on_host, &st) < 0)
        return error_errno(err, "look at %s", path);

    /* Each sandbox pays for every mount, and for a copy none does. */
    if (path_is_within(path, "/etc") && S_ISREG(st.st_mode) && (st.st_mode & S_IROTH) &&
        st.st_size < MIN_MOUNTED_BYTES && access(path, F_OK) < 0)
        return file_make_parents(AT_FDCWD, path, 0755) < 0 ? error_errno(err, "make %s", path)
                                                           : root_copy(on_host, path, 0644, err);
    if (root_make(path, S_ISDIR(st.st_mode), err) < 0)
        return error_return(err);
    return mount_bind_read_only(on_host, path, err);
}

/* Mounts those of `paths` that lie in `folder`, without mounting anything twice. */
static int bind_within(const char *folder, const StrList *paths, Error *err)
{
    AUTO(strlist_free) StrList bound = { 0 };

    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (!path_is_within(path, folder) || strcmp(path, folder) == 0 ||
            is_within_any(path, &bound))
            continue;
        if (bind_from_host(path, err) < 0)
            return error_return(err);
        strlist_add(&bound, path);
    }
    return 0;
}

/* Covers a folder that came along with a larger one, except for what was asked for within it. */
static int hide(const char *path, const StrList *real_paths, Error *err)
{
    struct stat st;

    if (!is_within_any(path, real_paths) || lstat(path, &st) < 0 || S_ISLNK(st.st_mode))
        return 0;
    if (!S_ISDIR(st.st_mode))
        return mount_cover(path, err);
    if (mount_new("tmpfs", path, MS_NODEV, "mode=755", err) < 0 ||
        bind_within(path, real_paths, err) < 0)
        return error_return(err);
    return mount_seal(path, err);
}

static bool holds_any(const char *folder, const StrList *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_is_within(paths->items[i], folder))
            return true;
    return false;
}

/*
 * One mount has all the packages' files, and links lead there from `folder` in /etc. What is
 * generated or is to come from the host takes precedence, file by file.
 */
static int link_packaged(const char *folder, const StrList *real_paths, Error *err)
{
    AUTO_FREE char *packaged = alloc_printf(SANDBOX_RUNTIME "%s", folder);
    AUTO(strlist_free) StrList names = { 0 };

    file_list(AT_FDCWD, packaged, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", folder, names.items[i]);
        AUTO_FREE char *target = alloc_printf(SANDBOX_RUNTIME "%s", path);
        struct stat st;

        if (is_within_any(path, real_paths))
            continue;
        if (holds_any(path, real_paths) && root_make(path, true, err) < 0)
            return error_return(err);
        if (symlink(target, path) == 0)
            continue;
        if (errno != EEXIST || lstat(path, &st) < 0)
            return error_errno(err, "link %s", path);
        if (S_ISDIR(st.st_mode) && link_packaged(path, real_paths, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int add_host_paths(const RootSpec *spec, Error *err)
{
    AUTO(strlist_free) StrList real_paths = { 0 };
    AUTO(strlist_free) StrList hidden = root_hidden_paths(spec);

    if (find_real_paths(spec, &real_paths, err) < 0 ||
        link_packaged(RUNTIME_ETC, &real_paths, err) < 0 || bind_within("/", &real_paths, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < hidden.count; i++)
        if (hide(hidden.items[i], &real_paths, err) < 0)
            return error_return(err);
    return 0;
}

static int add_mount(const char *assignment, const StrList *hidden, Error *err)
{
    Bytes rest = bytes_of(assignment);
    AUTO_FREE char *target = bytes_to_string(bytes_split(&rest, '='));
    const char *source = rest.data;
    AUTO_FREE char *on_host = alloc_printf(HOST "%s", source);

    if (root_make(target, true, err) < 0 || mount_bind_read_only(on_host, target, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < hidden->count; i++) {
        if (!path_is_within(hidden->items[i], source))
            continue;
        AUTO_FREE char *inside = alloc_printf("%s/%s", target, hidden->items[i] + strlen(source));
        if (mount_cover(inside, err) < 0)
            return error_return(err);
    }
    return 0;
}

/* Cloche's own come before the host's paths, and the operator's after them. */
static int add_mounts(const RootSpec *spec, bool own, Error *err)
{
    for (size_t i = 0; i < spec->mounts.count; i++)
        if (path_is_within(spec->mounts.items[i], SANDBOX_RUNTIME) == own &&
            add_mount(spec->mounts.items[i], &spec->hidden, err) < 0)
            return error_return(err);
    return 0;
}

static int add_skeleton(Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
        if (root_make(mount_points[i], true, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        if (root_link(links[i].path, links[i].target, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
        AUTO_FREE char *on_host = alloc_printf(HOST "/dev/%s", devices[i]);
        const char *path = on_host + strlen(HOST);
        if (root_make(path, false, err) < 0 || mount_bind(on_host, path, err) < 0 ||
            mount_seal(path, err) < 0)
            return error_return(err);
    }

    /* A sandbox covers this with its own, which the kernel allows only while one is in view. */
    return mount_new("proc", "/proc", MS_NODEV | MS_NOEXEC, NULL, err);
}

/* For one run, a mount is quicker than the copy of a large file. */
static int copy_or_mount(const char *source, const char *target, mode_t mode, Error *err)
{
    struct stat st;

    if (stat(source, &st) < 0 || !S_ISREG(st.st_mode) || st.st_size < MIN_MOUNTED_BYTES ||
        (st.st_mode & 07757) != mode)
        return root_copy(source, target, mode, err);
    return root_make(target, false, err) < 0 ? error_return(err)
                                             : mount_bind_read_only(source, target, err);
}

static int add_runtime_files(const RootSpec *spec, Error *err)
{
    static const char *const extras[] = { RUNTIME_FILTER, RUNTIME_STRICT_FILTER, RUNTIME_RESTART,
                                          NULL };
    AUTO_FREE char *install = alloc_printf(HOST "%s", spec->install_folder);
    AUTO_FREE char *etc = alloc_printf("%s/runtime/etc", install);
    RuntimeFiles files = { install, SANDBOX_RUNTIME, extras,
                           spec->is_cold ? copy_or_mount : root_copy };

    if (root_copy(etc, "/etc", 0644, err) < 0)
        return error_return(err);
    return root_add_runtime_files(spec, &files, err);
}

/* Borrowing /tmp hides nothing: the pivot takes the new mount off it again. */
static int pivot_to_empty_root(Error *err)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return error_errno(err, "make the mount namespace private");
    if (mount_new("tmpfs", "/tmp", MS_NODEV, "mode=755", err) < 0)
        return error_return(err);
    if (mkdir("/tmp" HOST, 0755) < 0 || syscall(SYS_pivot_root, "/tmp", "/tmp" HOST) < 0 ||
        chdir("/") < 0)
        return error_errno(err, "pivot to a new root");
    return 0;
}

static int let_go_of_host(Error *err)
{
    if (umount2(HOST, MNT_DETACH) < 0 || rmdir(HOST) < 0)
        return error_errno(err, "let go of the host's files");
    return mount_seal("/", err);
}

int rootfs_build_bare(const RootSpec *spec, int (*add_own)(void *context, Error *err),
                      void *context, Error *err)
{
    umask(022);
    if (pivot_to_empty_root(err) < 0 || add_own(context, err) < 0 ||
        add_host_paths(spec, err) < 0 || add_mounts(spec, false, err) < 0)
        return error_return(err);
    return let_go_of_host(err);
}

int rootfs_build(const RootSpec *spec, Error *err)
{
    umask(022);
    if (pivot_to_empty_root(err) < 0 || add_skeleton(err) < 0 || add_runtime_files(spec, err) < 0 ||
        add_mounts(spec, true, err) < 0 || add_host_paths(spec, err) < 0 ||
        add_mounts(spec, false, err) < 0)
        return error_return(err);
    if (root_link(SANDBOX_DATA, SANDBOX_OUTPUT, err) < 0)
        return error_return(err);
    return let_go_of_host(err);
}
