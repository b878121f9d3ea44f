#include "sandbox/landlock/shared_root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/landlock/redirect/redirect.h"
#include "sandbox/landlock/slot.h"
#include "sandbox/launcher/host_paths.h"
#include "sandbox/launcher/root_contents.h"
#include "sandbox/layout.h"

/* Git would refuse a working directory that is another user's. */
#define GIT_SETTINGS "[safe]\n\tdirectory = *\n"

enum { MAX_LOCKINGS = 8 };

/*
 * With namespaces, each of these is either made for the run or absent. Here a library can see that
 * the host's is there, even past redirection, and would fail if it then could not read it.
 * Without /etc/hosts and /etc/nsswitch.conf, the C library asks the DNS stub for every name.
 */
static const char *const host_files[] = {
    "/etc/group",
    "/etc/host.conf",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/timezone",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sys/fs/cgroup/cpu.max",
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
    "/sys/kernel/mm/transparent_hugepage",
};

static void add_path(Buffer *list, const char *path)
{
    buffer_append(list, (Bytes){ path, strlen(path) + 1 });
}

/* Landlock can only allow. So a folder that holds something hidden is allowed piece by piece. */
static void add_readable(Buffer *list, const char *path, const StrList *hidden)
{
    AUTO(strlist_free) StrList names = { 0 };
    bool holds_hidden = false;
    struct stat st;

    if (lstat(path, &st) < 0 || S_ISLNK(st.st_mode) || strlist_has(hidden, path))
        return;
    for (size_t i = 0; i < hidden->count; i++)
        holds_hidden |= path_is_within(hidden->items[i], path);
    if (!holds_hidden) {
        add_path(list, path);
        return;
    }

    file_list(AT_FDCWD, path, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *part = path_resolve(path, names.items[i]);
        add_readable(list, part, hidden);
    }
}

static bool is_redirected(const char *path)
{
    static const char *const folders[] = { SANDBOX_REDIRECTED };

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (path_is_within(path, folders[i]) && strcmp(path, folders[i]) != 0)
            return true;
    return false;
}

static int write_list(const char *files, const char *name, const Buffer *list, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s%s", files, name);

    return file_create_with(AT_FDCWD, path, 0644, buffer_bytes(list)) < 0
               ? error_errno(err, "write %s", path)
               : 0;
}

static int write_lists(const StrList *paths, const StrList *hidden, const char *files, Error *err)
{
    AUTO_FREE char *runtime_dir = path_parent(files);
    AUTO(buffer_free) Buffer readable = { 0 };
    AUTO(buffer_free) Buffer unredirected = { 0 };

    add_path(&unredirected, runtime_dir);
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_FREE char *real = realpath(paths->items[i], NULL);
        if (!real)
            continue;
        add_readable(&readable, real, hidden);
        if (is_redirected(paths->items[i]))
            add_path(&unredirected, paths->items[i]);
        if (is_redirected(real) && strcmp(real, paths->items[i]) != 0)
            add_path(&unredirected, real);
    }
    if (write_list(files, RUNTIME_UNREDIRECTED, &unredirected, err) < 0)
        return error_return(err);
    return write_list(files, RUNTIME_READABLE, &readable, err);
}

/* A program knows a mount by its name and the host's folders by their paths, in one /mnt. */
static int check_name(const char *assignment, const StrList *paths, Error *err)
{
    Bytes source = bytes_of(assignment);
    AUTO_FREE char *target = bytes_to_string(bytes_split(&source, '='));

    for (size_t i = 0; !bytes_equal(source, target) && i < paths->count; i++) {
        AUTO_FREE char *real = realpath(paths->items[i], NULL);
        if (real && (path_is_within(real, target) || path_is_within(paths->items[i], target)))
            return error_set(err, ERROR_INVALID,
                             "without namespaces, the mount %s would be mixed up with the "
                             "host's %s: give it another name",
                             target, paths->items[i]);
    }
    return 0;
}

/* A hard link is several times quicker than a copy, where one can be made. What is there stays. */
static int link_or_copy(const char *source, const char *target, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    if (lstat(source, &st) < 0 || (S_ISDIR(st.st_mode) && file_list(AT_FDCWD, source, &names) < 0))
        return error_errno(err, "read %s", source);
    if (!S_ISDIR(st.st_mode))
        return link(source, target) == 0 || errno == EEXIST
                   ? 0
                   : root_copy(source, target, st.st_mode & 0755, err);
    if (mkdir(target, 0755) < 0 && errno != EEXIST)
        return error_errno(err, "make %s", target);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *from = path_resolve(source, names.items[i]);
        AUTO_FREE char *to = path_resolve(target, names.items[i]);
        if (link_or_copy(from, to, err) < 0)
            return error_return(err);
    }
    return 0;
}

/* Cloche's caches are in its state folder, where no run can go. */
static int add_mount(const char *assignment, const char *files, StrList *paths, Error *err)
{
    Bytes source = bytes_of(assignment);
    AUTO_FREE char *target = bytes_to_string(bytes_split(&source, '='));
    bool is_own = path_is_within(target, SANDBOX_RUNTIME);
    AUTO_FREE char *path =
        alloc_printf("%s%s", files, target + (is_own ? strlen(SANDBOX_RUNTIME) : 0));

    if (strcmp(target, SANDBOX_RUNTIME RUNTIME_ETC) == 0)
        return link_or_copy(source.data, path, err);
    if (strcmp(target, SANDBOX_RUNTIME RUNTIME_FONT_CACHE) == 0)
        return root_copy(source.data, path, 0644, err);
    strlist_add(paths, source.data);
    return root_link(path, source.data, err);
}

/* The folders of runtime/etc are programs' settings. Its files describe a root of the run's own. */
static int add_settings(const RootSpec *spec, const char *files, Error *err)
{
    AUTO_FREE char *generated = alloc_printf("%s/runtime/etc", spec->install_folder);
    AUTO_FREE char *empty = alloc_printf("%s" EMPTY_FOLDER, files);
    AUTO_FREE char *git = alloc_printf("%s" RUNTIME_ETC "/gitconfig", files);
    AUTO(strlist_free) StrList names = { 0 };

    if (root_make(empty, true, err) < 0)
        return error_return(err);
    if (file_create_with(AT_FDCWD, git, 0644, bytes_of(GIT_SETTINGS)) < 0)
        return error_errno(err, "write %s", git);
    if (file_list(AT_FDCWD, generated, &names) < 0)
        return error_errno(err, "read %s", generated);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *folder = alloc_printf("%s/%s/", generated, names.items[i]);
        AUTO_FREE char *target = alloc_printf("%s" RUNTIME_ETC "/%s", files, names.items[i]);
        if (access(folder, F_OK) == 0 && root_copy(folder, target, 0644, err) < 0)
            return error_return(err);
    }
    return 0;
}

static int fill(const RootSpec *spec, const char *files, Error *err)
{
    static const char *const extras[] = { RUNTIME_LANDLOCK_FILTER, RUNTIME_REDIRECT, NULL };
    RuntimeFiles sources = { spec->install_folder, files, extras, root_copy };
    AUTO(strlist_free) StrList paths = root_exposed_paths(spec);
    AUTO(strlist_free) StrList hidden = root_hidden_paths(spec);
    AUTO_FREE char *mounts = alloc_printf("%s" SANDBOX_MOUNTS, files);

    strlist_adopt(&hidden, path_parent(files));
    for (size_t i = 0; i < ARRAY_SIZE(host_files); i++)
        strlist_add(&paths, host_files[i]);
    if (root_add_runtime_files(spec, &sources, err) < 0 || root_make(mounts, true, err) < 0 ||
        add_settings(spec, files, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < spec->mounts.count; i++)
        if (add_mount(spec->mounts.items[i], files, &paths, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < spec->mounts.count; i++)
        if (check_name(spec->mounts.items[i], &paths, err) < 0)
            return error_return(err);
    return write_lists(&paths, &hidden, files, err);
}

int shared_root_build(const RootSpec *spec, const char *files, int *ret_lock_fd, Error *err)
{
    AUTO_FREE char *last_made = alloc_printf("%s" RUNTIME_READABLE, files);

    /* Until it is locked, another launcher's sweep can take it. */
    *ret_lock_fd = -1;
    for (int tries = 0; *ret_lock_fd < 0 && tries < MAX_LOCKINGS; tries++) {
        if (mkdir(files, 0755) < 0 && errno != EEXIST)
            return error_errno(err, "make %s", files);
        *ret_lock_fd = slot_lock_folder(files, LOCK_SH);
    }
    if (*ret_lock_fd < 0)
        return error_errno(err, "lock %s", files);

    /* The sandboxes of a launcher that has died are still using theirs. */
    return access(last_made, F_OK) == 0 ? 0 : fill(spec, files, err);
}
