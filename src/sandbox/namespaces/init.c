/* Init as PID 1 of a sandbox's namespaces. When it exits, the kernel kills whatever is left. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "sandbox/confine/capability.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/layout.h"
#include "sandbox/mount.h"
#include "sandbox/namespaces/mounts.h"
#include "sandbox/namespaces/netns.h"

#define NO_DOMAIN "(none)"

/* Podman's filter allows namespaces but not these calls, so its container must have the names. */
static bool set_names(void)
{
    struct utsname names;

    return uname(&names) == 0 &&
           (strcmp(names.nodename, SANDBOX_HOSTNAME) == 0 ||
            sethostname(SANDBOX_HOSTNAME, strlen(SANDBOX_HOSTNAME)) == 0) &&
           (strcmp(names.domainname, NO_DOMAIN) == 0 ||
            setdomainname(NO_DOMAIN, strlen(NO_DOMAIN)) == 0);
}

static int build(const Slot *slot, const InitSpec *spec, int *fds, Error *err)
{
    (void)slot;
    if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
        return error_errno(err, "make the mount, network, IPC and UTS namespaces");
    if (setsid() < 0 || !set_names())
        return error_errno(err, "name the sandbox");
    if (mounts_add_scratch(spec->disk, fds, err) < 0 ||
        mounts_add_stage(spec->script, fds, err) < 0)
        return error_return(err);
    if (spec->for_zygote)
        return 0;
    return mounts_add_kernel_views(err) < 0 ? error_return(err)
                                            : netns_set_up(&fds[INIT_FD_DNS_STUB], err);
}

static int confine_zygote(const InitSpec *spec, const Slot *slot, Error *err)
{
    (void)spec, (void)slot;
    return capability_drop_for_good(err);
}

static int open_session(int *ret_proc_fd, Error *err)
{
    return mounts_add_session_home(err) < 0 ? error_return(err)
                                            : mount_detach_new("proc", ret_proc_fd, err);
}

static void kill_all(void)
{
    /* Anywhere else, this would kill what is not the sandbox's. */
    if (getpid() != 1)
        abort();
    kill(-1, SIGKILL);
}

const InitOps namespaces_init_ops = {
    .build = build,
    .confine_zygote = confine_zygote,
    .open_session = open_session,
    .bind_in = mounts_bind_in,
    .unbind = mounts_unbind,
    .resize_disk = mounts_resize_scratch,
    .add_input_mount = mounts_bind_input,
    .listen_for_proxy = netns_listen_for_proxy,
    .kill_all = kill_all,
    .capabilities = CAPABILITY(CAP_NET_BIND_SERVICE),
};
