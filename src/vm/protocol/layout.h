/* What the host, a guest's init and its worker agree on. */
#pragma once

/* In the initramfs. The modules are named by their place in the order of loading. */
#define INITRAMFS_CONFIG "config"
#define INITRAMFS_WORKER "worker" /* holds the path of cloche-guest */
#define INITRAMFS_MODULE "module-%u"

/* The tags of the two read-only shares. */
#define SHARE_SYSTEM "system"
#define SHARE_MOUNTS "mounts"

#define GUEST_STATE "/.state"

/* The worker's descriptors. */
enum {
    GUEST_LINK_FD = 3,
    GUEST_CONFIG_FD = 4,
};
