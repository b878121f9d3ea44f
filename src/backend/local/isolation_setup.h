/* Chooses the isolation mode with which this process is to build its sandboxes. */
#pragma once

#include "config/config.h"
#include "sandbox/isolation.h"

/*
 * Fills in the config's runtime directory. It refuses a mode whose promises this host can't keep.
 * Call it before any thread starts a process.
 */
int isolation_settle(RunConfig *config, Error *err);

/* What `auto` asks of each mode. */
int isolation_try(const RunConfig *config, unsigned mode, RuntimeDir *ret_runtime_dir, Error *err);

/* Adds to a host's refusal of the mode that there is another. */
int isolation_suggest_other_mode(const RunConfig *config, Error *err);

/*
 * In a mode without mounts, a run reaches a folder only by the host's own path, as a user who owns
 * nothing. This gives the first folder on the way that is closed to it, in a new string; or NULL.
 */
char *isolation_find_barrier(const RunConfig *config, const char *path);

/* Lets others traverse such folders within the state folder, and refuses one elsewhere. */
int isolation_make_reachable(const RunConfig *config, const char *path, Error *err);
