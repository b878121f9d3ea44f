/*
 * Cloche's side of cloche-launcher: starts it, asks it for sandboxes, and restarts it if it dies.
 * One that lives but has failed is only marked, since its end would be that of its sandboxes too:
 * its owner makes another, and frees this one after its last run.
 */
#pragma once

#include "base/cancel.h"
#include "sandbox/cgroup/root.h"
#include "sandbox/protocol.h"
#include "sandbox/root_spec.h"

typedef struct Launcher Launcher;

/* `cgroups` must outlive it. */
int launcher_new(const RootSpec *root, const CgroupTree *cgroups, const RuntimeDir *runtime_dir,
                 Launcher **ret_launcher, Error *err);

/* Returns when every sandbox and zygote is dead. */
void launcher_free(Launcher *launcher);

const CgroupTree *launcher_cgroups(const Launcher *launcher);
const RuntimeDir *launcher_runtime_dir(const Launcher *launcher); /* with its `files` */
bool launcher_is_alive(Launcher *launcher);

void launcher_mark_failed(Launcher *launcher);
bool launcher_has_failed(const Launcher *launcher);

/*
 * Waits until a new process has read what was sent to it on `socket_fd`. If the launcher or zygote
 * that is to start it is stuck, marks the launcher as failed and gives ERROR_TIMEOUT.
 */
int launcher_await_start(Launcher *launcher, int socket_fd, const Cancel *cancel, Error *err);

/* Any thread may ask. `init_fd` becomes the new init's socket. */
int launcher_start_init(Launcher *launcher, bool for_zygote, int init_fd, Error *err);

/* Adds the likely hint to a failure that one of its sandboxes reported. */
int launcher_explain(const Launcher *launcher, Error *err);

/* A pair for talking to a helper. Our end gives up on one that stays silent. */
int launcher_socket_pair(int type, int *ret_ours, int *ret_theirs, Error *err);
