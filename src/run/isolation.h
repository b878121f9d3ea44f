/* Which of the two kinds of sandbox this process is to build. */
#pragma once

#include "run/config.h"

#define ISOLATION_MODES "namespaces", "landlock", "auto"

/*
 * Fills in the config's yard, which stays unused if there are to be namespaces. It refuses a mode
 * whose promises this host can't keep. Call it before any thread starts a process.
 */
int isolation_settle(RunConfig *config, Error *err);

const char *isolation_name(const Yard *yard);

/* What `auto` asks of each mode. The first builds a sandbox. */
int isolation_try_namespaces(const RunConfig *config, Error *err);
int isolation_try_landlock(const RunConfig *config, Yard *ret_yard, Error *err);

/* Adds to a host's refusal of namespaces that there is a mode without them. */
int isolation_offer_other_mode(const RunConfig *config, Error *err);

/*
 * Without namespaces, a run reaches a folder only by the host's own path, as a user who owns
 * nothing. This opens the way within the state folder, and refuses a folder that is closed
 * elsewhere.
 */
int isolation_open_way(const RunConfig *config, const char *path, Error *err);
