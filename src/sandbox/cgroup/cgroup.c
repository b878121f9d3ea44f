#include "sandbox/cgroup/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

#define WORTH_A_LOOK_BYTES MIB(32)
#define HUGE_PAGE_BYTES MIB(2)

typedef struct StatFile {
    const char *name;
    const char *key;
    uint64_t divisor;
} StatFile;

static const struct {
    Controller controller;
    StatFile versions[2];
} stats[STAT_COUNT] = {
    [STAT_CPU_US] = { CONTROLLER_CPU_USAGE,
                      { { "cpuacct.usage", "", 1000 }, { "cpu.stat", "usage_usec ", 1 } } },
    [STAT_MEMORY_BYTES] = { CONTROLLER_MEMORY,
                            { { "memory.usage_in_bytes", "", 1 }, { "memory.current", "", 1 } } },
    [STAT_PEAK_MEMORY_BYTES] = { CONTROLLER_MEMORY,
                                 { { "memory.max_usage_in_bytes", "", 1 },
                                   { "memory.peak", "", 1 } } },
    [STAT_OOM_KILLS] = { CONTROLLER_MEMORY,
                         { { "memory.oom_control", "oom_kill ", 1 },
                           { "memory.events", "oom_kill ", 1 } } },
    [STAT_TASKS] = { CONTROLLER_PIDS, { { "pids.current", "", 1 }, { "pids.current", "", 1 } } },
    [STAT_REFUSED_FORKS] = { CONTROLLER_PIDS,
                             { { "pids.events", "max ", 1 }, { "pids.events", "max ", 1 } } },
};

static int open_in(const Cgroup *cgroup, int hierarchy, const char *file, int flags)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", cgroup->name.text, file);

    return openat(cgroup->tree->hierarchies[hierarchy].fd, path, flags | O_CLOEXEC);
}

static int set(const Cgroup *cgroup, Controller controller, const char *file, uint64_t value,
               Error *err)
{
    AUTO_CLOSE int fd = open_in(cgroup, cgroup_tree_find(cgroup->tree, controller), file, O_WRONLY);
    AUTO_FREE char *text = alloc_printf("%" PRIu64, value);

    if (fd < 0 || file_write_fd(fd, bytes_of(text)) < 0)
        return error_errno(err, "set the cgroup's %s to %s", file, text);
    return 0;
}

/* The files about swap are absent where the kernel does not account for it. */
static int set_swap(const Cgroup *cgroup, const char *file, uint64_t value, Error *err)
{
    int status = set(cgroup, CONTROLLER_MEMORY, file, value, err);

    return status < 0 && err->cause == ENOENT ? 0 : status;
}

static int open_stats(Cgroup *cgroup, Error *err)
{
    int opened = 0;

    for (int i = 0; i < STAT_COUNT; i++) {
        int hierarchy = cgroup_tree_find(cgroup->tree, stats[i].controller);
        if (hierarchy < 0)
            continue;

        const char *file = stats[i].versions[cgroup->tree->version - 1].name;
        cgroup->stat_fds[i] = open_in(cgroup, hierarchy, file, O_RDONLY);
        if (cgroup->stat_fds[i] < 0 && i != STAT_PEAK_MEMORY_BYTES) /* new in Linux 5.19 */
            return error_errno(err, "open the cgroup's %s", file);
        opened += cgroup->stat_fds[i] >= 0;
    }
    cgroup->has_all_stats = opened == STAT_COUNT;
    return 0;
}

int cgroup_open_members(const Cgroup *cgroup, int *ret_join_fds, Error *err)
{
    /* Moving one thread, as "tasks" does, spares the kernel a lock that can take milliseconds. */
    const char *members = cgroup->tree->version == 2 ? "cgroup.procs" : "tasks";

    for (int i = 0; i < (int)cgroup->tree->count; i++)
        if ((ret_join_fds[i] = open_in(cgroup, i, members, O_WRONLY)) < 0)
            return error_errno(err, "open the cgroup's %s", members);
    return 0;
}

int cgroup_set_group_kill(const Cgroup *cgroup, bool all_at_once, Error *err)
{
    return cgroup->tree->version == 2 && cgroup_has(cgroup, CONTROLLER_MEMORY)
               ? set(cgroup, CONTROLLER_MEMORY, "memory.oom.group", all_at_once, err)
               : 0;
}

static int make_folder(const CgroupTree *tree, const Hierarchy *hierarchy, const char *name)
{
    if (mkdirat(hierarchy->fd, name, 0755) == 0)
        return 0;
    if ((errno != ENOENT && errno != ENODEV) || cgroup_tree_restore(tree, hierarchy) < 0)
        return -1;
    return mkdirat(hierarchy->fd, name, 0755);
}

int cgroup_make(Cgroup *cgroup, const CgroupTree *tree, Error *err)
{
    *cgroup = (Cgroup){ .tree = tree, .name = id_new(), .memory_bytes = UINT64_MAX };
    memset(cgroup->stat_fds, -1, sizeof(cgroup->stat_fds));

    for (; cgroup->made < tree->count; cgroup->made++)
        if (make_folder(tree, &tree->hierarchies[cgroup->made], cgroup->name.text) < 0)
            return error_errno(err, "make a cgroup in %s", tree->hierarchies[cgroup->made].path);
    if (cgroup_set_group_kill(cgroup, true, err) < 0 ||
        (tree->version == 2 && cgroup_has(cgroup, CONTROLLER_MEMORY) &&
         set_swap(cgroup, "memory.swap.max", 0, err) < 0))
        return error_return(err);
    return open_stats(cgroup, err);
}

void cgroup_remove(Cgroup *cgroup)
{
    if (!cgroup->tree)
        return;
    message_close_fds(cgroup->stat_fds, STAT_COUNT);
    for (size_t i = 0; i < cgroup->made; i++)
        unlinkat(cgroup->tree->hierarchies[i].fd, cgroup->name.text, AT_REMOVEDIR);
    *cgroup = (Cgroup){ 0 };
}

bool cgroup_has(const Cgroup *cgroup, Controller controller)
{
    return cgroup_tree_find(cgroup->tree, controller) >= 0;
}

static int limit_memory(const Cgroup *cgroup, uint64_t bytes, bool rising, Error *err)
{
    static const char with_swap[] = "memory.memsw.limit_in_bytes";

    if (cgroup->tree->version == 2)
        return set(cgroup, CONTROLLER_MEMORY, "memory.max", bytes, err);

    /* The limit with swap may at no moment be the lower of the two. */
    if ((rising && set_swap(cgroup, with_swap, bytes, err) < 0) ||
        set(cgroup, CONTROLLER_MEMORY, "memory.limit_in_bytes", bytes, err) < 0)
        return error_return(err);
    return rising ? 0 : set_swap(cgroup, with_swap, bytes, err);
}

int cgroup_limit(Cgroup *cgroup, uint64_t memory_bytes, uint64_t processes, Error *err)
{
    if (memory_bytes != cgroup->memory_bytes && cgroup_has(cgroup, CONTROLLER_MEMORY) &&
        limit_memory(cgroup, memory_bytes + cgroup->precharged_bytes,
                     memory_bytes > cgroup->memory_bytes, err) < 0)
        return error_return(err);
    if (processes != cgroup->processes && cgroup_has(cgroup, CONTROLLER_PIDS) &&
        set(cgroup, CONTROLLER_PIDS, "pids.max", processes, err) < 0)
        return error_return(err);

    cgroup->memory_bytes = memory_bytes;
    cgroup->processes = processes;
    return 0;
}

int cgroup_precharge(Cgroup *cgroup, uint64_t bytes, Error *err)
{
    if (cgroup_has(cgroup, CONTROLLER_MEMORY) &&
        limit_memory(cgroup, cgroup->memory_bytes + bytes, bytes > cgroup->precharged_bytes, err) <
            0)
        return error_return(err);
    cgroup->precharged_bytes = bytes;
    return 0;
}

void cgroup_yield(const Cgroup *cgroup, bool yielding)
{
    if (cgroup_has(cgroup, CONTROLLER_CPU_SHARE))
        set(cgroup, CONTROLLER_CPU_SHARE, "cpu.idle", yielding, &(Error){ 0 });
}

bool cgroup_read(const Cgroup *cgroup, CgroupStat stat, uint64_t *value)
{
    uint64_t raw;

    if (cgroup->stat_fds[stat] < 0)
        return false;

    const StatFile *file = &stats[stat].versions[cgroup->tree->version - 1];
    if (file_read_number(cgroup->stat_fds[stat], file->key, &raw) < 0)
        return false;
    *value = raw / file->divisor;
    return true;
}

static uint64_t read_memory_figure(const Cgroup *cgroup, const char *file, const char *const *keys)
{
    AUTO_CLOSE int fd =
        open_in(cgroup, cgroup_tree_find(cgroup->tree, CONTROLLER_MEMORY), file, O_RDONLY);
    AUTO(buffer_free) Buffer text = { 0 };
    uint64_t sum = 0;

    file_read_fd(fd, KIB(64), &text);
    for (uint64_t value; *keys; keys++)
        sum += file_find_number(buffer_bytes(&text), *keys, &value) ? value : 0;
    return sum;
}

uint64_t cgroup_held_bytes(const Cgroup *cgroup)
{
    uint64_t bytes = 0;

    if (!cgroup_read(cgroup, STAT_MEMORY_BYTES, &bytes) || bytes < WORTH_A_LOOK_BYTES)
        return bytes;

    uint64_t cached =
        read_memory_figure(cgroup, "memory.stat", WORDS("active_file ", "inactive_file "));
    return bytes - MIN(bytes, cached);
}

/* Version 1 has no count of that. A charge that fails may be of a huge page. */
bool cgroup_has_met_memory_limit(const Cgroup *cgroup)
{
    uint64_t peak_bytes = 0;

    if (cgroup->tree->version == 2)
        return read_memory_figure(cgroup, "memory.events", WORDS("oom ")) > 0;
    cgroup_read(cgroup, STAT_PEAK_MEMORY_BYTES, &peak_bytes);
    return peak_bytes + HUGE_PAGE_BYTES >= cgroup->memory_bytes + cgroup->precharged_bytes;
}
