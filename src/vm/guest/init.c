/*
 * cloche-guest-init: a guest's first process. It makes a root of the host's shares, and starts the
 * worker there. When that ends, or anything fails, so does the guest.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/file.h"
#include "sandbox/layout.h"
#include "vm/protocol/layout.h"

#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,noxattr"
#define CGROUPS "/sys/fs/cgroup"

enum {
    PORT_TRIES = 6000,
    PORT_WAIT_MS = 10,
};

/*
 * The system is cached, and the overlay remembers which of its files are absent: the service starts
 * another guest when an environment changes. The operator's mounts may change at any time.
 */
static const struct {
    const char *source;
    const char *target;
    const char *type;
    unsigned long flags;
    const char *options;
} mounts[] = {
    { SHARE_SYSTEM, "/system", "9p", MS_RDONLY, SHARE_OPTIONS ",cache=loose" },
    { "tmpfs", "/changes", "tmpfs", 0, "mode=755,size=16m" },
    { NULL, "/changes/upper", NULL, 0, NULL },
    { NULL, "/changes/work", NULL, 0, NULL },
    { "overlay", "/root", "overlay", 0,
      "lowerdir=/system,upperdir=/changes/upper,workdir=/changes/work" },
    { SHARE_MOUNTS, "/root" SANDBOX_MOUNTS, "9p", MS_RDONLY, SHARE_OPTIONS ",cache=mmap" },
    { "tmpfs", "/root" GUEST_STATE, "tmpfs", 0, "mode=700,size=25%" },
    { "devtmpfs", "/root/dev", "devtmpfs", 0, NULL },
    { "proc", "/root/proc", "proc", 0, NULL },
    { "sysfs", "/root/sys", "sysfs", 0, NULL },
    { "cgroup2", "/root" CGROUPS, "cgroup2", 0, "nsdelegate,memory_recursiveprot" },
    { NULL, "/root/tmp", NULL, 0, NULL },
};

static int load_modules(Error *err)
{
    for (unsigned number = 0;; number++) {
        AUTO_FREE char *name = alloc_printf("/" INITRAMFS_MODULE, number);
        AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);

        if (fd < 0)
            return 0;
        if (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != EEXIST)
            return error_errno(err, "load a module, which must be of this kernel's version");
    }
}

/* Moving the mount leaves a root in which user namespaces can be made, as chroot alone would not.
 */
static int enter_root(Error *err)
{
    for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
        mkdir(mounts[i].target, 0755);
        if (mounts[i].type && mount(mounts[i].source, mounts[i].target, mounts[i].type,
                                    mounts[i].flags | MS_NOSUID, mounts[i].options) < 0)
            return error_errno(err, "mount %s at %s", mounts[i].type, mounts[i].target);
    }
    if (chdir("/root") < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        return error_errno(err, "enter the root");
    if (file_write(AT_FDCWD, CGROUPS "/cgroup.subtree_control", "+cpu +memory +pids") < 0 ||
        mkdir(CGROUPS "/worker", 0755) < 0)
        return error_errno(err, "make the worker's cgroup");
    return 0;
}

/* The port appears, and is then connected, some time after its driver has been loaded. */
static int open_link(int *ret_fd, Error *err)
{
    for (int tries = 0; tries < PORT_TRIES; tries++, poll(NULL, 0, PORT_WAIT_MS)) {
        AUTO(strlist_free) StrList names = { 0 };

        if (*ret_fd < 0 && file_list(AT_FDCWD, "/sys/class/virtio-ports", &names) == 0 &&
            names.count) {
            AUTO_FREE char *path = alloc_printf("/dev/%s", names.items[0]);
            *ret_fd = open(path, O_RDWR | O_CLOEXEC);
        }
        if (*ret_fd >= 0 && poll(&(struct pollfd){ .fd = *ret_fd }, 1, 0) == 0)
            return 0;
    }
    return error_set(err, ERROR_TIMEOUT, "there is no virtio port");
}

static int become_worker(char *path, int link_fd, int config_fd, Error *err)
{
    /* Either may be where the other is to go. */
    link_fd = fcntl(link_fd, F_DUPFD_CLOEXEC, GUEST_CONFIG_FD + 1);
    config_fd = fcntl(config_fd, F_DUPFD_CLOEXEC, GUEST_CONFIG_FD + 1);
    if (dup2(link_fd, GUEST_LINK_FD) >= 0 && dup2(config_fd, GUEST_CONFIG_FD) >= 0 &&
        file_write(AT_FDCWD, CGROUPS "/worker/cgroup.procs", "0") == 0)
        execve(path, (char *[]){ path, NULL }, (char *[]){ NULL });
    return error_errno(err, "start %s", path);
}

static int boot(Error *err)
{
    AUTO_CLOSE int config_fd = open("/" INITRAMFS_CONFIG, O_RDONLY | O_CLOEXEC);
    AUTO(buffer_free) Buffer worker = { 0 };
    AUTO_CLOSE int link_fd = -1;

    umask(022);
    if (config_fd < 0 || file_read(AT_FDCWD, "/" INITRAMFS_WORKER, 4096, &worker) < 0)
        return error_errno(err, "read the initramfs");
    if (load_modules(err) < 0 || enter_root(err) < 0 || open_link(&link_fd, err) < 0)
        return error_return(err);

    pid_t pid = fork();
    if (pid <= 0)
        return pid ? error_errno(err, "fork") : become_worker(worker.data, link_fd, config_fd, err);
    while (wait(NULL) != pid) {
    }
    return 0;
}

int main(void)
{
    Error err;

    if (getpid() != 1) {
        fputs("cloche-guest-init is started by a guest's kernel, not by hand\n", stderr);
        return EXIT_FAILURE;
    }
    if (boot(&err) < 0)
        fprintf(stderr, "%s\n", err.message);
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT);
    return EXIT_FAILURE;
}
