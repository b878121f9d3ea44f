/*
 * One sandbox's user id and folder, where there are no namespaces: see
 * sandbox/landlock/runtime_dir.h.
 *
 * The program has the lot's id, which is even. Its init has that as its effective id alone, and the
 * next id as its real one. The kernel then lets init signal the program and nothing else, and not
 * the other way round. That next id also owns whatever the program may not change.
 *
 * Init keeps the folder locked. So one that is not locked has been abandoned, and can be cleared.
 */
#pragma once

#include "base/error.h"
#include "sandbox/jail/capability.h"
#include "sandbox/landlock/runtime_dir.h"

/* What it takes to make, watch and remove a lot. CAP_KILL is not among them: see lot_kill_all(). */
#define LOT_CAPABILITIES                                                                           \
    (CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) |               \
     CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_SETPCAP) | CAPABILITY(CAP_SETUID))

static inline uid_t lot_keeper(uid_t lot_id)
{
    return lot_id + 1;
}

/* Makes this process the init of a new lot, for as long as it lives. It keeps LOT_CAPABILITIES. */
int lot_claim(const Yard *yard, Lot *ret_lot, Error *err);

/* Makes this process, which has those capabilities, a program of that lot. It keeps them. */
int lot_join(uid_t lot_id, Error *err);

/* Kills every other process of the lot whose init this process is. No fork can outrun that. */
void lot_kill_all(void);

/* Does that too, waits for all children, and removes the folder. */
void lot_leave(const Lot *lot);

/* For root: kills what runs in each abandoned lot, and removes all that is abandoned. */
void lot_sweep(const char *yard_folder);

/* Opens a folder of the yard with that kind of flock() on it. Returns the descriptor or -1. */
int lot_lock_folder(const char *path, int kind);
