/* The FIFOs by which a program tells and asks Cloche things. */
#pragma once

#include <fcntl.h>

#include "sandbox/layout.h"
#include "sandbox/protocol.h"

/* Also opens those that are among the InitFds. It returns as a system call does. */
static inline int stage_make_fifos(int stage_fd, int *fds)
{
    for (const char *const *name = WORDS(STAGE_FIFOS); *name; name++)
        if (mkfifoat(stage_fd, *name, 0600) < 0)
            return -1;
    fds[INIT_FD_FAULT] = openat(stage_fd, STAGE_FAULT, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    fds[INIT_FD_IMPORTS] = openat(stage_fd, STAGE_IMPORTS, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fds[INIT_FD_FAULT] < 0 || fds[INIT_FD_IMPORTS] < 0 ? -1 : 0;
}
