/*
 * Without namespaces, what takes the place of the root that rootfs.h builds: a folder in the
 * runtime directory with Cloche's own files, links for the mounts, and the list of all that a
 * program may read.
 */
#pragma once

#include "base/error.h"
#include "sandbox/root_spec.h"

/* Keeps `own` from being swept away, for as long as *ret_lock_fd is open. */
int shared_root_build(const RootSpec *spec, const char *own, int *ret_lock_fd, Error *err);
