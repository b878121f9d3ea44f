/* One QEMU process, confined by cloche-vmm, which boots a guest with no network device. */
#pragma once

#include "vm/host/guest_view.h"

typedef struct Qemu {
    pid_t pid;      /* of cloche-vmm, or 0 */
    int control_fd; /* to close it kills QEMU */
    int console_fd;
} Qemu;

#define QEMU_NONE ((Qemu){ .control_fd = -1, .console_fd = -1 })

/* Whether this host has what it takes to try. */
int qemu_check(const VmConfig *config, Error *err);

/* Whether KVM is worth trying. Only a boot shows that it works. */
bool qemu_may_have_kvm(void);

/* Stop it in either case. */
int qemu_start(const GuestView *view, bool is_emulated, Qemu *qemu, int *ret_link_fd, Error *err);

/* Returns once its memory is free. */
void qemu_stop(Qemu *qemu);
