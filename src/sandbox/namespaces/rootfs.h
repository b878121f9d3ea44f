/*
 * The read-only root that every sandbox starts from. It is built once; a sandbox copies this mount
 * namespace, in which the host's own tree is no longer present.
 */
#pragma once

#include "base/error.h"
#include "sandbox/root_spec.h"

/* Replaces the root of this process, which is PID 1 of new user, mount and PID namespaces. */
int rootfs_build(const RootSpec *spec, Error *err);

/* The same with none of a sandbox's own files, and in their place what `add_own` makes. */
int rootfs_build_bare(const RootSpec *spec, int (*add_own)(void *context, Error *err),
                      void *context, Error *err);
