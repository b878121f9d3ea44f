/*
 * What takes the place of a read-only root: a folder in the runtime directory with the runtime
 * files, links for the mounts, and the list of all that a program may read.
 */
#pragma once

#include "base/error.h"
#include "sandbox/root_spec.h"

/* Keeps `files` from being swept away, for as long as *ret_lock_fd is open. */
int shared_root_build(const RootSpec *spec, const char *files, int *ret_lock_fd, Error *err);
