/* Cloche's side of cloche-launcher: starts it, asks it for sandboxes, and replaces it if it dies.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "sandbox/cgroup_tree.h"
#include "sandbox/launcher/rootfs.h"

typedef struct Launcher Launcher;

/* `cgroups` must outlive it. It has namespaces unless `yard` is used. */
int launcher_new(const RootSpec *root, const CgroupTree *cgroups, const Yard *yard,
                 Launcher **ret_launcher, Error *err);

/* Has it end, and does not wait. Nothing may be asked of it afterwards. */
void launcher_dismiss(Launcher *launcher);

/* Returns when every sandbox and zygote is dead. */
void launcher_free(Launcher *launcher);

const CgroupTree *launcher_cgroups(const Launcher *launcher);
const Yard *launcher_yard(const Launcher *launcher); /* with its `own` */
bool launcher_is_alive(Launcher *launcher);

/* Any thread may ask. Gives the socket of a new init, which has been sent `plan`. */
int launcher_start_init(Launcher *launcher, const Plan *plan, int attached_fd, int *ret_socket_fd,
                        Error *err);

/* Adds the likely cure to a failure that one of its sandboxes reported. */
int launcher_explain(const Launcher *launcher, Error *err);

/* A pair for talking to a helper. Our end gives up on one that stays silent. */
int launcher_socket_pair(int type, int *ret_ours, int *ret_theirs, Error *err);
