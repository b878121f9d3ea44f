/*
 * The cgroup beneath which this process makes one for each run. It is a child of the process's own
 * cgroup, or of one that the operator names. Version 1 has a tree in each of several hierarchies.
 */
#pragma once

#include "sandbox/protocol.h"

#define CGROUP_TREE_PREFIX "cloche-"

typedef enum Controller {
    CONTROLLER_MEMORY,
    CONTROLLER_PIDS,
    CONTROLLER_CPU_SHARE,
    CONTROLLER_CPU_USAGE,
    CONTROLLER_COUNT,
} Controller;

typedef struct Hierarchy {
    char *path;
    int fd;
    unsigned controllers; /* a bit for each */
} Hierarchy;

typedef struct CgroupTree {
    int version;
    Hierarchy hierarchies[MAX_CGROUP_FDS];
    size_t count;
    uint64_t memory_bytes; /* its limit, or 0 */
    char *shortfall;       /* why some controller is missing, or NULL */
    char *leaf;            /* version 2: where this process moved, to make room */
} CgroupTree;

/*
 * `setting` is "auto" (whatever can be had, which may be nothing), "none", or a cgroup's path,
 * which must then be usable. Call it before starting any process that stays. The path of each
 * cgroup is written to `journal_fd`, unless that is -1, before it is made.
 */
int cgroup_tree_open(const char *setting, int journal_fd, CgroupTree *tree, Error *err);
void cgroup_tree_close(CgroupTree *tree);

/* Makes the tree again in a hierarchy from which it was removed, as can be done while empty. */
int cgroup_tree_restore(const CgroupTree *tree, const Hierarchy *hierarchy);

/* Of all its children together, if it has the controller. */
int cgroup_tree_limit_memory(CgroupTree *tree, uint64_t bytes, Error *err);

/* That of this process's own cgroup, in the hierarchy that counts memory; or NULL. */
char *cgroup_tree_own_memory_folder(int *ret_version);

/* The index of the hierarchy that has `controller`, or -1. */
int cgroup_tree_find(const CgroupTree *tree, Controller controller);

/* "cgroup2", "cgroup1", or `otherwise`. */
const char *cgroup_tree_enforcer(const CgroupTree *tree, Controller controller,
                                 const char *otherwise);

/*
 * Removes a tree and its children, in which no process is left, and then the leaf beside it, out of
 * which the caller moves. The path of either stands for both.
 */
void cgroup_tree_remove(const char *path);
