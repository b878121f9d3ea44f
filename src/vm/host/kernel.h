/* The kernel that guests boot: one of the distribution's, which Cloche does not ship. */
#pragma once

#include "config/config.h"

typedef struct Kernel {
    char *image;
    char *modules; /* their folder */
} Kernel;

/* As the settings name it, or else the newest in /boot. Free it in either case. */
int kernel_find(const VmConfig *config, Kernel *kernel, Error *err);
void kernel_free(Kernel *kernel);

/* Hands out the modules that a guest needs, unpacked, each after those that it depends on. */
int kernel_read_modules(const Kernel *kernel, void (*take)(void *context, Bytes module),
                        void *context, Error *err);
