/*
 * Who a sandbox is. There are two levels of user namespace: the launcher's, where the zygotes also
 * live, and one within it for each run. On the host both are the user who started Cloche or, if
 * that is root, nobody.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The sandboxes' user and group inside the launcher's namespace: NOBODY_ID, or else SANDBOX_ID. */
int idmap_choose(uid_t *ret_id, Error *err);

/* From outside: writes the maps of the launcher's new namespace. */
int idmap_map_launcher(uid_t id, pid_t pid, Error *err);

/* From inside, once no more of the host's files are needed. Capabilities there are kept. */
int idmap_assume(uid_t id, Error *err);

/* From inside a run's new namespace: writes its maps. */
int idmap_map_sandbox(uid_t id, Error *err);

/* As for a launcher, but a plain user is nobody there: a guest's sandboxes then own its files. */
int idmap_map_monitor(uid_t id, pid_t pid, Error *err);
