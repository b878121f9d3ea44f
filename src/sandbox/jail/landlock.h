/*
 * With namespaces, Landlock says again, independently of the mounts, what a program may write, and
 * keeps it from using any file of the host even if a descriptor for one should reach it. Without
 * them, it is what confines a program to its files.
 */
#pragma once

#include "base/error.h"
#include "sandbox/landlock/runtime_dir.h"

/* The kernel's Landlock version, or 0 if it has none that is of use. */
int landlock_abi(void);

/* Confines this process. Call it inside the finished sandbox, with a non-zero `abi`. */
int landlock_apply(int abi, Error *err);

/* The same for a program in that lot. Of /proc, it gets its own folder, but no child gets one. */
int landlock_apply_to_lot(int abi, const Yard *yard, uid_t lot_id, Error *err);

/* For a zygote, which passes this on to the inits and programs of lots that are yet to be made. */
int landlock_apply_to_yard(int abi, const Yard *yard, Error *err);

/* For a helper on the host. NULL ends the list, and a path may be missing. */
int landlock_allow_only_reading(int abi, const char *const *paths, Error *err);
