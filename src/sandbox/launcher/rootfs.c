#include "sandbox/launcher/rootfs.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/install.h"
#include "base/path.h"

#include "sandbox/layout.h"
#include "sandbox/mount.h"

/* Where the host's tree is while the root is being built. */
#define HOST "/.host"

enum {
    MAX_LINKS = 40,
    OLDEST_PYTHON = 8, /* trying each takes less time than listing /etc */
    NEWEST_PYTHON = 24,
    MIN_MOUNTED_BYTES = 512 * 1024,
};

/* What programs expect of any system. None needs to exist. */
static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/debian_version",
    "/etc/fonts",
    "/etc/ImageMagick-6",
    "/etc/ImageMagick-7",
    "/etc/ld.so.cache",
    "/etc/magic",
    "/etc/matplotlibrc",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/python3",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/sys/devices/system/cpu",
    "/var/cache/fontconfig",
};

/* Parts of /usr where sites keep their own things. */
static const char *const private_paths[] = {
    "/usr/src",
    "/usr/local/etc",
    "/usr/local/src",
    "/usr/local/var",
};

static const char *const mount_points[] = { SANDBOX_WRITABLE, SANDBOX_STAGE, "/proc", "/dev/pts" };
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

/* Copied, so that their modes and owner on the host don't matter.  */
static const struct {
    const char *source;
    const char *target;
    mode_t mode;
    bool is_for_zygotes;
} own_files[] = {
    { "runtime/etc", "/etc", 0644, false },
    { "runtime/python", SANDBOX_PYTHON_SHIMS, 0644, false },
    { "runtime/node", SANDBOX_NODE_SHIMS, 0644, false },
    { "filter.bpf", SANDBOX_FILTER, 0644, false },
    { "strict-filter.bpf", SANDBOX_STRICT_FILTER, 0644, false },
    { INSTALL_INIT, SANDBOX_INIT, 0755, false },
    { INSTALL_TABLE_HELPER, SANDBOX_TABLE_HELPER, 0755, false },
    { INSTALL_ZYGOTE_LIBRARY, SANDBOX_OWN "/" INSTALL_ZYGOTE_LIBRARY, 0644, true },
    { "runtime/zygote", SANDBOX_ZYGOTE_SHIMS, 0644, true },
};

static bool has_made_parents(const char *path)
{
    return errno == ENOENT && file_make_parents(AT_FDCWD, path, 0755) == 0;
}

static int try_entry(const char *path, bool folder)
{
    return folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0);
}

static int make_entry(const char *path, bool folder, Error *err)
{
    if (try_entry(path, folder) == 0 || errno == EEXIST ||
        (has_made_parents(path) && try_entry(path, folder) == 0))
        return 0;
    return error_errno(err, "make %s", path);
}

static int make_link(const char *path, const char *target, Error *err)
{
    if (symlink(target, path) == 0 || errno == EEXIST ||
        (has_made_parents(path) && symlink(target, path) == 0))
        return 0;
    return error_errno(err, "link %s", path);
}

/* The target's folder is there already. */
static int copy_tree(const char *source, const char *target, mode_t mode, Error *err)
{
    AUTO_CLOSE int from_fd = open(source, O_RDONLY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    if (from_fd < 0 || fstat(from_fd, &st) < 0 ||
        (S_ISDIR(st.st_mode) && file_list(from_fd, ".", &names) < 0))
        return error_errno(err, "read %s", source + strlen(HOST));
    if (!S_ISDIR(st.st_mode)) {
        AUTO_CLOSE int to_fd = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        return to_fd < 0 || file_copy_fd(from_fd, to_fd) < 0
                   ? error_errno(err, "copy %s", source + strlen(HOST))
                   : 0;
    }

    if (make_entry(target, true, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *from = alloc_printf("%s/%s", source, names.items[i]);
        AUTO_FREE char *to = alloc_printf("%s/%s", target, names.items[i]);
        if (strcmp(names.items[i], "__pycache__") != 0 && copy_tree(from, to, mode, err) < 0)
            return error_return(err);
    }
    return 0;
}

static bool is_within_any(const char *path, const StrList *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        if (path_is_within(path, folders->items[i]))
            return true;
    return false;
}

/*
 * Follows `path` on the host, as the kernel would, and makes each symbolic link on the way again
 * in the new root. Gives the real path, or NULL if it leads nowhere. `plain` gathers the paths that
 * are known to be no links.
 */
static int mirror_links(const char *path, StrList *plain, char **ret_real, Error *err)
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

        bool is_known = strlist_has(plain, next);
        if (is_known || readlink(on_host, target, sizeof(target) - 1) < 0) {
            if (!is_known && errno != EINVAL)
                return 0;
            if (!is_known)
                strlist_add(plain, next);
            free(done);
            done = TAKE_PTR(next);
            continue;
        }
        if (++followed > MAX_LINKS)
            return 0;
        if (make_link(next, target, err) < 0)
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
    AUTO(strlist_free) StrList paths = { 0 };
    AUTO(strlist_free) StrList plain = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++)
        strlist_add(&paths, system_paths[i]);
    for (int minor = OLDEST_PYTHON; minor <= NEWEST_PYTHON; minor++)
        strlist_adopt(&paths, alloc_printf("/etc/python3.%d", minor));
    strlist_extend(&paths, &spec->exposed);
    for (size_t i = 0; i < paths.count; i++) {
        char *real;
        if (mirror_links(paths.items[i], &plain, &real, err) < 0)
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
                                                           : copy_tree(on_host, path, 0644, err);
    if (make_entry(path, S_ISDIR(st.st_mode), err) < 0)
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

static int add_host_paths(const RootSpec *spec, Error *err)
{
    AUTO(strlist_free) StrList real_paths = { 0 };

    if (find_real_paths(spec, &real_paths, err) < 0 || bind_within("/", &real_paths, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(private_paths); i++)
        if (hide(private_paths[i], &real_paths, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < spec->hidden.count; i++)
        if (hide(spec->hidden.items[i], &real_paths, err) < 0)
            return error_return(err);
    return 0;
}

static int add_mount(const char *assignment, const StrList *hidden, Error *err)
{
    Bytes rest = bytes_of(assignment);
    AUTO_FREE char *target = bytes_to_string(bytes_split(&rest, '='));
    const char *source = rest.data;
    AUTO_FREE char *on_host = alloc_printf(HOST "%s", source);

    if (make_entry(target, true, err) < 0 || mount_bind_read_only(on_host, target, err) < 0)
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

static int add_skeleton(Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
        if (make_entry(mount_points[i], true, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        if (make_link(links[i].path, links[i].target, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
        AUTO_FREE char *on_host = alloc_printf(HOST "/dev/%s", devices[i]);
        const char *path = on_host + strlen(HOST);
        if (make_entry(path, false, err) < 0 || mount_bind(on_host, path, err) < 0 ||
            mount_seal(path, err) < 0)
            return error_return(err);
    }

    /* A sandbox covers this with its own, which the kernel allows only while one is in view. */
    return mount_new("proc", "/proc", MS_NODEV | MS_NOEXEC, NULL, err);
}

/* For one run, a mount is quicker than the copy of a large file. */
static int add_own_file(const RootSpec *spec, const char *source, const char *target, mode_t mode,
                        Error *err)
{
    struct stat st;

    if (!spec->is_cold || stat(source, &st) < 0 || !S_ISREG(st.st_mode) ||
        st.st_size < MIN_MOUNTED_BYTES || (st.st_mode & 07757) != mode)
        return copy_tree(source, target, mode, err);
    return make_entry(target, false, err) < 0 ? error_return(err)
                                              : mount_bind_read_only(source, target, err);
}

static int add_own_files(const RootSpec *spec, Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(own_files); i++) {
        AUTO_FREE char *source =
            alloc_printf(HOST "%s/%s", spec->install_folder, own_files[i].source);
        if (!(own_files[i].is_for_zygotes && spec->is_cold) &&
            add_own_file(spec, source, own_files[i].target, own_files[i].mode, err) < 0)
            return error_return(err);
    }
    for (size_t i = 0; i < spec->commands.count; i++) {
        Bytes target = bytes_of(spec->commands.items[i]);
        Bytes name = bytes_split(&target, '=');
        AUTO_FREE char *path = alloc_printf(SANDBOX_BIN "/%.*s", (int)name.size, name.data);
        if (make_link(path, target.data, err) < 0)
            return error_return(err);
    }
    return 0;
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

int rootfs_build(const RootSpec *spec, Error *err)
{
    umask(022);
    if (pivot_to_empty_root(err) < 0 || add_skeleton(err) < 0 || add_own_files(spec, err) < 0 ||
        add_host_paths(spec, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < spec->mounts.count; i++)
        if (add_mount(spec->mounts.items[i], &spec->hidden, err) < 0)
            return error_return(err);
    if (umount2(HOST, MNT_DETACH) < 0 || rmdir(HOST) < 0)
        return error_errno(err, "let go of the host's files");
    return mount_seal("/", err);
}
