/* One run's cgroup: its limits, and the kernel's account of what the run did. */
#pragma once

#include "base/id.h"
#include "sandbox/cgroup/root.h"

typedef enum CgroupStat {
    STAT_CPU_US,
    STAT_MEMORY_BYTES,
    STAT_PEAK_MEMORY_BYTES,
    STAT_OOM_KILLS,
    STAT_TASKS,
    STAT_REFUSED_FORKS,
    STAT_COUNT,
} CgroupStat;

typedef struct Cgroup {
    const CgroupTree *tree;
    Id name;
    size_t made; /* in how many of the hierarchies */
    int stat_fds[STAT_COUNT];
    bool has_all_stats;
    uint64_t memory_bytes;
    uint64_t processes;
    uint64_t precharged_bytes; /* taken before the run, and allowed on top of its limit */
} Cgroup;

/* Call cgroup_remove() after a failure too. */
int cgroup_make(Cgroup *cgroup, const CgroupTree *tree, Error *err);

/* Gives up to MAX_CGROUP_FDS descriptors. A process with one thread writes "0" to each to join. */
int cgroup_open_members(const Cgroup *cgroup, int *ret_join_fds, Error *err);

/* When memory runs out, whether the kernel is to kill all processes, or one at a time. */
int cgroup_set_group_kill(const Cgroup *cgroup, bool all_at_once, Error *err);

/* No process may be left in it. A zeroed Cgroup is left alone. */
void cgroup_remove(Cgroup *cgroup);

bool cgroup_has(const Cgroup *cgroup, Controller controller);

/* Sets whichever of the two limits it has a controller for. */
int cgroup_limit(Cgroup *cgroup, uint64_t memory_bytes, uint64_t processes, Error *err);

int cgroup_precharge(Cgroup *cgroup, uint64_t bytes, Error *err);

/* While it yields, it gets only the CPU that nothing else wants. Linux 5.15 has that. */
void cgroup_yield(const Cgroup *cgroup, bool yielding);

/* Leaves *value alone, and returns false, where this host has no such statistic. */
bool cgroup_read(const Cgroup *cgroup, CgroupStat stat, uint64_t *value);

/* Its memory, without the cache of files on disk, which the kernel takes back when it must. */
uint64_t cgroup_held_bytes(const Cgroup *cgroup);

/* Whether it has ever been at its own limit of memory. If not, a kill was for the host's want. */
bool cgroup_has_met_memory_limit(const Cgroup *cgroup);
