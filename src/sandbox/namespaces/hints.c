#include "sandbox/namespaces/hints.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/procfs.h"
#include "base/quantity.h"
#include "sandbox/layout.h"

static bool is_in_chroot(void)
{
    AUTO(buffer_free) Buffer mounts = { 0 };

    /* No mount is listed that lies outside the root. */
    file_read(AT_FDCWD, "/proc/self/mountinfo", MIB(16), &mounts);
    for (Bytes rest = buffer_bytes(&mounts); rest.size;)
        if (bytes_equal(procfs_take_mount(&rest).point, "/"))
            return false;
    return mounts.size > 0;
}

static bool is_confined_by_apparmor(void)
{
    AUTO(buffer_free) Buffer label = { 0 };

    file_read(AT_FDCWD, "/proc/self/attr/current", KIB(4), &label);
    return bytes_contains(buffer_bytes(&label), "(enforce)");
}

static char *find_hint(const Error *err, const char *launcher_path)
{
    bool refused = err->cause == EPERM || err->cause == EACCES;

    if (err->cause == ENOSPC && strstr(err->message, "namespace"))
        return alloc_string("The host allows no more namespaces: raise the sysctl "
                            "user.max_user_namespaces, and the other user.max_*_namespaces");
    if (refused && procfs_setting("/proc/sys/kernel/unprivileged_userns_clone", 1) == 0)
        return alloc_string("The host forbids user namespaces: set the sysctl "
                            "kernel.unprivileged_userns_clone to 1");
    if (refused && geteuid() != 0 &&
        procfs_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 0) == 1)
        return alloc_printf("AppArmor restricts user namespaces: load a profile that allows them "
                            "for %s (the .deb has one, and in a checkout ./dev apparmor does that)",
                            launcher_path);
    if (refused && strstr(err->message, "mount proc"))
        return alloc_string("Parts of /proc are masked, as in a container: unmask them (Docker: "
                            "--security-opt systempaths=unconfined; Podman: --security-opt "
                            "'unmask=/proc/*')");
    if (refused && strstr(err->message, "name the sandbox"))
        return alloc_string("A seccomp filter, such as Podman's, forbids that: give the container "
                            "the name itself (--hostname " SANDBOX_HOSTNAME ")");
    if (refused && is_in_chroot())
        return alloc_string("The kernel gives no user namespace to a process in a chroot: enter "
                            "the folder with pivot_root instead");
    if (refused && !strstr(err->message, "a user namespace") && is_confined_by_apparmor())
        return alloc_string("An AppArmor profile, perhaps a container's, forbids mounts: lift it "
                            "(Docker: --security-opt apparmor=unconfined)");
    if ((refused || err->cause == ENOSYS) && prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0)
        return alloc_string("A seccomp filter, perhaps a container's, forbids namespaces: lift it "
                            "(Docker: --security-opt seccomp=unconfined)");
    return NULL;
}

void hints_add(Error *err, const char *launcher_path)
{
    AUTO_FREE char *hint = find_hint(err, launcher_path);
    size_t used = strlen(err->message);

    if (hint)
        snprintf(err->message + used, sizeof(err->message) - used, ". %s", hint);
}
