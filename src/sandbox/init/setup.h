/* What a sandbox and a zygote both have: what their mode builds, and three pipes. */
#pragma once

#include "sandbox/protocol.h"

/* Fills in those of the BuiltFds. */
int quarters_furnish(const Plan *plan, const Slot *slot, int *fds, Error *err);

/* Becomes a zygote. It returns only in a mode that has fork_zygote(). */
int quarters_house_zygote(const Plan *plan, const Slot *slot, int gate_fd, Error *err);
