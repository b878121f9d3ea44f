/*
 * What takes the place of mounts.h in a lot. A file is read-only by belonging to another id, and
 * the folder that holds it is sticky, so that the program can add files but take none of those
 * away.
 */
#pragma once

#include "sandbox/landlock/slot.h"
#include "sandbox/message.h"

/* Fills in the descriptors of the stage, the workspace, the displays and the fault pipe. */
int folders_make(const Lot *lot, const Plan *plan, int *fds, Error *err);

/* Like a system call. */
int folders_make_shared(const Lot *lot, const char *path);
