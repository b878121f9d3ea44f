/*
 * The read-only root that every sandbox starts from. It is built once; a sandbox copies this mount
 * namespace, in which the host's own tree is no longer present.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef struct RootSpec {
    const char *install_folder;
    StrList exposed;  /* host paths to show at the same place, if they exist */
    StrList mounts;   /* TARGET=SOURCE: real host folders to show elsewhere */
    StrList hidden;   /* paths to cover, should an exposed folder hold them */
    StrList commands; /* NAME=PATH: links in OWN_BIN */
    bool is_cold;     /* no zygote is going to live in it */
} RootSpec;

/* Replaces the root of this process, which is PID 1 of new user, mount and PID namespaces. */
int rootfs_build(const RootSpec *spec, Error *err);
