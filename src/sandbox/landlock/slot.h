/*
 * One sandbox's user id and folder, where there are no namespaces: see runtime_dir.h.
 *
 * The program has the slot's id, which is even. Its init has that as its effective id alone, and
 * the next id as its real one. The kernel then lets init signal the program and nothing else, and
 * not the other way round. That next id also owns whatever the program may not change.
 *
 * Init keeps the folder locked. So one that is not locked has been abandoned, and can be cleared.
 */
#pragma once

#include "sandbox/confine/capability.h"
#include "sandbox/landlock/runtime_dir.h"

/* To make, watch and remove a slot. CAP_KILL is not among them: see slot_kill_all(). */
#define SLOT_CAPABILITIES                                                                          \
    (CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) |               \
     CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_SETPCAP) | CAPABILITY(CAP_SETUID))

/* Of a folder that has both files of that next id's and the program's. */
#define SLOT_SHARED_MODE (S_ISVTX | 0770)

static inline uid_t slot_owner_uid(uid_t run_uid)
{
    return run_uid + 1;
}

/* Makes this process the init of a new slot, for life. It keeps SLOT_CAPABILITIES. */
int slot_claim(const RuntimeDir *runtime_dir, Slot *ret_slot, Error *err);

/* Makes this process, which has those capabilities, a program of that slot. It keeps them. */
int slot_join(uid_t run_uid, Error *err);

/* Kills every other process of the slot whose init this process is. No fork can outrun that. */
void slot_kill_all(void);

/* Does that too, waits for all children, and removes the folder. */
void slot_leave(const Slot *slot);

/* For root: kills what runs in each abandoned slot, and removes all that is abandoned. */
void slot_sweep(const char *runtime_dir);

/* Opens a folder with that kind of flock() on it. Returns the descriptor, or -1. */
int slot_lock_folder(const char *path, int kind);
