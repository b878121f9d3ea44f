/*
 * Landlock says again, independently of the mounts, what a program may write, and keeps it from
 * using any file of the host even if a descriptor for one should reach it.
 */
#pragma once

#include "base/error.h"

/* The kernel's Landlock version, or 0 if it has none that is of use. */
int landlock_abi(void);

/* Confines this process. Call it inside the finished sandbox, with a non-zero `abi`. */
int landlock_apply(int abi, Error *err);

/* For a helper on the host. NULL ends the list, and a path may be missing. */
int landlock_allow_only_reading(int abi, const char *const *paths, Error *err);
