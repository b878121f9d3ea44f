#include "sandbox/namespaces/mounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mount.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/init/stage_fifos.h"
#include "sandbox/layout.h"
#include "sandbox/mount.h"

/* Files that any user may read, and that describe the host rather than the run. */
static const char *const masked_in_proc[] = {
    "/proc/cmdline", "/proc/config.gz", "/proc/diskstats", "/proc/interrupts",  "/proc/kallsyms",
    "/proc/keys",    "/proc/key-users", "/proc/modules",   "/proc/sched_debug", "/proc/timer_list",
};

/* A session's daemon tells by the time of access that a file may have been mapped. */
static int mount_scratch(const char *target, unsigned long flags, DiskSize size, Error *err)
{
    AUTO_FREE char *options =
        alloc_printf("size=%" PRIu64 ",nr_inodes=%" PRIu64, size.bytes, size.inodes);

    return mount_new("tmpfs", target, flags | MS_NODEV | MS_STRICTATIME, options, err);
}

int mounts_bind_in(const char *source, const char *target, Error *err)
{
    char link[PATH_MAX] = { 0 };
    struct stat st;

    if (lstat(source, &st) < 0)
        return error_errno(err, "look at %s", source);
    if (S_ISLNK(st.st_mode)) {
        if (readlink(source, link, sizeof(link) - 1) < 0 || symlink(link, target) < 0)
            return error_errno(err, "link %s", target);
        return 0;
    }
    if ((S_ISDIR(st.st_mode) ? mkdir(target, 0755) : mknod(target, PLACEHOLDER_MODE, 0)) < 0)
        return error_errno(err, "make %s", target);
    return mount_bind(source, target, err);
}

/* An interpreter may live where a writable folder is about to go, as a venv in /tmp does. */
static int carry_over(const char *folder, const char *replacement, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };

    if (file_list(AT_FDCWD, folder, &names) < 0)
        return error_errno(err, "list %s", folder);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *source = alloc_printf("%s/%s", folder, names.items[i]);
        AUTO_FREE char *target = alloc_printf("%s/%s", replacement, names.items[i]);
        if (mounts_bind_in(source, target, err) < 0)
            return error_return(err);
    }
    return 0;
}

/* The tmpfs is mounted where the stage will go, which then hides its top. */
int mounts_add_scratch(DiskSize size, int *fds, Error *err)
{
    static const char *const folders[] = { SANDBOX_WRITABLE };

    if (mount_scratch(SANDBOX_STAGE, 0, size, err) < 0)
        return error_return(err);

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        AUTO_FREE char *part = alloc_printf(SANDBOX_STAGE "/%zu", i);

        if (mkdir(part, 0755) < 0)
            return error_errno(err, "make %s", folders[i]);
        if (carry_over(folders[i], part, err) < 0 || mount_bind(part, folders[i], err) < 0)
            return error_return(err);
    }

    fds[INIT_FD_WORKSPACE] = open(SANDBOX_STAGE "/0", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fds[INIT_FD_DISPLAYS] = open(SANDBOX_STAGE "/1", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fds[INIT_FD_WORKSPACE] < 0 || fds[INIT_FD_DISPLAYS] < 0 ||
        mkdir(SANDBOX_OUTPUT, 0755) < 0 || chmod("/tmp", 01777) < 0)
        return error_errno(err, "set up " SANDBOX_WORKSPACE);
    return 0;
}

int mounts_resize_scratch(DiskSize size, Error *err)
{
    return mount_scratch(SANDBOX_WORKSPACE, MS_REMOUNT, size, err);
}

int mounts_add_stage(const char *script, int *fds, Error *err)
{
    AUTO_FREE char *script_path = alloc_printf(SANDBOX_WORKSPACE "/%s", script);

    if (mount_new("tmpfs", SANDBOX_STAGE, MS_NODEV, "mode=755", err) < 0)
        return error_return(err);

    int fd = fds[INIT_FD_STAGE] = open(SANDBOX_STAGE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || mkdirat(fd, STAGE_INPUT, 0755) < 0 || mknodat(fd, STAGE_SCRIPT, 0644, 0) < 0 ||
        stage_make_fifos(fd, fds) < 0)
        return error_errno(err, "set up the stage");

    /* Whatever is bound from here on is read-only as its source is. */
    if (mount_bind_read_only(SANDBOX_STAGE, SANDBOX_STAGE, err) < 0 ||
        mounts_bind_in(SANDBOX_STAGE "/" STAGE_SCRIPT, script_path, err) < 0)
        return error_return(err);
    return mounts_bind_in(SANDBOX_STAGE "/" STAGE_INPUT, SANDBOX_INPUT, err);
}

bool mounts_unbind(const Slot *slot, const char *target)
{
    (void)slot;
    return umount2(target, MNT_DETACH | UMOUNT_NOFOLLOW) == 0 && unlink(target) == 0;
}

int mounts_add_session_home(Error *err)
{
    if (carry_over(SANDBOX_SESSION_HOME, SANDBOX_HOME, err) < 0)
        return error_return(err);
    return mount_bind(SANDBOX_HOME, SANDBOX_SESSION_HOME, err);
}

int mounts_add_kernel_views(Error *err)
{
    if (mount_new("proc", "/proc", MS_RDONLY | MS_NODEV | MS_NOEXEC, NULL, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(masked_in_proc); i++)
        if (mount_cover(masked_in_proc[i], err) < 0)
            return error_return(err);

    /* The host has one supply of terminals for everyone. */
    return mount_new("devpts", "/dev/pts", MS_NOEXEC, "ptmxmode=666,mode=620,max=16", err);
}

/* input/ was bound before, and nothing propagates to it. */
int mounts_bind_input(InputMount *input, int mount_fd, Error *err)
{
    input->path[sizeof(input->path) - 1] = input->alias[sizeof(input->alias) - 1] = '\0';

    AUTO_FREE char *staged = alloc_printf(SANDBOX_STAGE "/%s", input->path);
    AUTO_FREE char *visible = alloc_printf(SANDBOX_WORKSPACE "/%s", input->path);
    AUTO_FREE char *alias = alloc_printf(SANDBOX_STAGE "/%s", input->alias);
    if (mount_attach(mount_fd, staged, err) < 0 ||
        (*input->alias && mount_bind(staged, alias, err) < 0))
        return error_return(err);
    return bytes_starts_with(bytes_of(input->path), STAGE_INPUT "/")
               ? mount_bind(staged, visible, err)
               : 0;
}
