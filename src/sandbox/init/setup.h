/* What a sandbox and a zygote both have: what their mode builds, and three pipes. */
#pragma once

#include "sandbox/protocol.h"

/* Fills in those of the InitFds. */
int setup_sandbox(const InitSpec *spec, const Slot *slot, int *fds, Error *err);

/* Becomes a zygote. Returns only on failure. */
int setup_zygote(const InitSpec *spec, const Slot *slot, int exec_pipe_fd, Error *err);
