/*
 * Who a sandbox is. There are two levels of user namespace: the launcher's, where the zygotes also
 * live, and one within it for each run. On the host both are the user who started Cloche or, if
 * that is root, nobody.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct Identity {
    bool from_root;
    uid_t uid; /* inside the launcher's namespace */
    gid_t gid;
} Identity;

int idmap_choose(Identity *ret_identity, Error *err);

/* From outside: writes the maps of the launcher's new namespace. */
int idmap_map_launcher(const Identity *identity, pid_t pid, Error *err);

/* From inside, once no more of the host's files are needed. Capabilities there are kept. */
int idmap_assume(const Identity *identity, Error *err);

/* From inside a run's new namespace: writes its maps. */
int idmap_map_sandbox(const Identity *identity, Error *err);
