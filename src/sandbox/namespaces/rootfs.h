/*
 * The read-only root that every sandbox starts from. It is built once; a sandbox copies this mount
 * namespace, in which the host's own tree is no longer present.
 */
#pragma once

#include "base/error.h"
#include "sandbox/root_spec.h"

/* Replaces the root of this process, which is PID 1 of new user, mount and PID namespaces. */
int rootfs_build(const RootSpec *spec, Error *err);
