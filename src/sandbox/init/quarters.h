/* What a sandbox and a zygote both have: namespaces or a lot, folders, and three pipes. */
#pragma once

#include "sandbox/landlock/slot.h"
#include "sandbox/message.h"

/* Fills in those of the BuiltFds. */
int quarters_furnish(const Plan *plan, const Lot *lot, int *fds, Error *err);

/*
 * Becomes a zygote. In a lot, which must be cleared away afterwards, it starts one as its child,
 * and returns when that, Cloche's socket or the launcher has gone.
 */
int quarters_house_zygote(const Plan *plan, const Lot *lot, int gate_fd, Error *err);
