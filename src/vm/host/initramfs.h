/* Makes what a guest boots into: Cloche's init, the kernel's modules and the worker's settings. */
#pragma once

#include "vm/host/kernel.h"

/* Gives a file in memory, ready to be read. */
int initramfs_make(const Kernel *kernel, const char *install_folder, Bytes guest_config,
                   int *ret_fd, Error *err);
