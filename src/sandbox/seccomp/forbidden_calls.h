/*
 * The system calls that honest code has no use for. The filter reports them, they fail with EPERM,
 * and each is a security event. SECURITY.md lists them too.
 */
#pragma once

#include <sched.h>

#define FORBIDDEN_CALLS(X)                                                                         \
    /* leaving or rearranging the sandbox */                                                       \
    X(unshare)                                                                                     \
    X(setns)                                                                                       \
    X(pivot_root)                                                                                  \
    X(mount)                                                                                       \
    X(umount2)                                                                                     \
    X(fsopen)                                                                                      \
    X(fspick)                                                                                      \
    X(fsmount)                                                                                     \
    X(open_tree)                                                                                   \
    X(move_mount)                                                                                  \
    X(mount_setattr)                                                                               \
    X(open_by_handle_at)                                                                           \
    /* the kernel's own code and secrets */                                                        \
    X(bpf)                                                                                         \
    X(init_module)                                                                                 \
    X(finit_module)                                                                                \
    X(delete_module)                                                                               \
    X(kexec_load)                                                                                  \
    X(kexec_file_load)                                                                             \
    X(keyctl)                                                                                      \
    X(add_key)                                                                                     \
    X(request_key)                                                                                 \
    /* running the machine */                                                                      \
    X(reboot)                                                                                      \
    X(swapon)                                                                                      \
    X(swapoff)                                                                                     \
    X(acct)

/* clone() is forbidden with any of these. */
#define FORBIDDEN_CLONE_FLAGS                                                                      \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)
