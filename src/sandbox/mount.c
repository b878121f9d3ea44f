#include "sandbox/mount.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cleanup.h"

/* From <linux/mount.h>, which clashes with <sys/mount.h> in some C libraries. */
enum {
    ATTRIBUTE_READ_ONLY = 0x1,
    ATTRIBUTE_NO_SUID = 0x2,
    ATTRIBUTE_NO_DEVICES = 0x4,
    ATTRIBUTE_NO_PROGRAMS = 0x8,
    CONFIG_CREATE = 6,
    CLOSE_ON_EXEC = 0x1,
    SUBMOUNTS_TOO = 0x8000,
    TREE_CLONE = 0x1,
    MOVE_FROM_DESCRIPTOR = 0x4,
};

typedef struct MountAttributes {
    uint64_t set;
    uint64_t clear;
    uint64_t propagation;
    uint64_t userns_fd;
} MountAttributes;

static int restrict_mount(const char *target, uint64_t set, unsigned flags, Error *err)
{
    MountAttributes attributes = { .set = set };

    if (syscall(SYS_mount_setattr, AT_FDCWD, target, flags, &attributes, sizeof(attributes)) < 0)
        return error_errno(err, "make %s read-only", target);
    return 0;
}

int mount_new(const char *type, const char *target, unsigned long flags, const char *options,
              Error *err)
{
    if (mount(type, target, type, flags | MS_NOSUID, options) < 0)
        return error_errno(err, "mount %s on %s", type, target);
    return 0;
}

int mount_bind(const char *source, const char *target, Error *err)
{
    if (mount(source, target, NULL, MS_BIND | MS_REC, NULL) < 0)
        return error_errno(err, "bind %s", target);
    return 0;
}

int mount_bind_read_only(const char *source, const char *target, Error *err)
{
    if (mount_bind(source, target, err) < 0)
        return error_return(err);
    return restrict_mount(target, ATTRIBUTE_READ_ONLY | ATTRIBUTE_NO_SUID | ATTRIBUTE_NO_DEVICES,
                          SUBMOUNTS_TOO, err);
}

int mount_seal(const char *target, Error *err)
{
    return restrict_mount(target, ATTRIBUTE_READ_ONLY, 0, err);
}

int mount_cover(const char *target, Error *err)
{
    struct stat st;

    if (stat(target, &st) < 0)
        return errno == ENOENT ? 0 : error_errno(err, "look at %s", target);
    if (S_ISDIR(st.st_mode))
        return mount_new("tmpfs", target, MS_RDONLY | MS_NODEV, "mode=555", err);
    return mount_bind("/dev/null", target, err);
}

int mount_detach_read_only(const char *path, int *ret_fd, Error *err)
{
    MountAttributes attributes = { .set = ATTRIBUTE_READ_ONLY | ATTRIBUTE_NO_SUID |
                                          ATTRIBUTE_NO_DEVICES,
                                   .propagation = MS_PRIVATE };

    *ret_fd = (int)syscall(SYS_open_tree, AT_FDCWD, path, TREE_CLONE | O_CLOEXEC);
    if (*ret_fd < 0 ||
        syscall(SYS_mount_setattr, *ret_fd, "", AT_EMPTY_PATH, &attributes, sizeof(attributes)) < 0)
        return error_errno(err, "make a read-only mount of %s", path);
    return 0;
}

int mount_detach_new(const char *type, int *ret_fd, Error *err)
{
    AUTO_CLOSE int context_fd = (int)syscall(SYS_fsopen, type, CLOSE_ON_EXEC);

    if (context_fd < 0 || syscall(SYS_fsconfig, context_fd, CONFIG_CREATE, NULL, NULL, 0) < 0 ||
        (*ret_fd = (int)syscall(SYS_fsmount, context_fd, CLOSE_ON_EXEC,
                                ATTRIBUTE_NO_SUID | ATTRIBUTE_NO_DEVICES | ATTRIBUTE_NO_PROGRAMS)) <
            0)
        return error_errno(err, "make a %s file system", type);
    return 0;
}

int mount_attach(int mount_fd, const char *target, Error *err)
{
    if (syscall(SYS_move_mount, mount_fd, "", AT_FDCWD, target, MOVE_FROM_DESCRIPTOR) < 0)
        return error_errno(err, "mount a file on %s", target);
    return 0;
}
