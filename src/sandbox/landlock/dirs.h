/*
 * What takes the place of mounts.h in a slot. A file is read-only by belonging to another id, and
 * the folder that holds it is sticky, so that the program can add files but take none of those
 * away.
 */
#pragma once

#include "sandbox/landlock/slot.h"
#include "sandbox/protocol.h"

/* Fills in the descriptors of the stage, the workspace, the displays and the fault pipe. */
int dirs_make(const Slot *slot, const InitSpec *plan, int *fds, Error *err);

/* Like a system call. */
int dirs_make_shared(const Slot *slot, const char *path);
