/*
 * How cloche-vmm is started, which confines a virtual machine monitor and then executes it.
 *
 * Its arguments are pairs: expose PATH, hide PATH, mount TARGET=SOURCE and device PATH. After a
 * "--" comes the monitor's command. Its socket brings these descriptors, and the monitor is killed
 * when that socket closes. Whatever goes wrong is told on the console.
 */
#pragma once

typedef enum VmmFd {
    VMM_FD_LINK,
    VMM_FD_CONSOLE,
    VMM_FD_KERNEL,
    VMM_FD_INITRAMFS,
    VMM_FD_COUNT,
} VmmFd;

/* Where the monitor finds them. */
#define VMM_LINK_FD 20
#define VMM_CONSOLE_FD 21
#define VMM_KERNEL "/.kernel"
#define VMM_INITRAMFS "/.initramfs"
