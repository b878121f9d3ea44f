#include "config/resource_budget.h"

#include <sys/param.h>
#include <sys/resource.h>

#include "sandbox/cgroup/host_memory.h"

#define DEFAULT_WARM_BYTES UINT64_C(2000000000)
#define DEFAULT_VM_BYTES GIB(2)
#define MAX_SERVICE_BYTES GIB(1)

/* Beside its limit, a run needs its sandbox, and may have inputs. */
#define RUN_EXTRA_BYTES MIB(16)

enum {
    SESSION_FDS = 32,
    SPARE_FDS = 24,
    MIN_SPARES = 32,
    WAITING_RUN_FDS = 4,
    TOOL_RUN_FDS = 28,
    MAX_TOOL_RUNS = 4096,
    CONNECTION_BYTES = 131072, /* its thread, its headers and a small body */
    MIN_CONNECTIONS = 512,
    SPARE_CONNECTIONS = 1024, /* beyond those of a full queue, for look-ups and refusals */
};

static void lower_ceiling(LimitPolicy *policy, uint64_t bytes)
{
    if (bytes < limits_memory_ceiling(policy)) {
        policy->ceilings.sandbox.memory_bytes = bytes;
        policy->is_memory_short = true;
    }
}

static void divide_memory(RunConfig *config)
{
    uint64_t total = config->total_memory;
    Tenants *tenants = &config->tenants;

    config->warm_bytes = config->warm_bytes == LIMIT_UNSET ? MIN(DEFAULT_WARM_BYTES, total / 5)
                                                           : MIN(config->warm_bytes, total / 2);
    if (tenants->defaults.has_vm) /* each guest has a pool of its own */
        config->warm_bytes = 0;
    config->sandbox_bytes = total - config->service_bytes - (config->cold ? 0 : config->warm_bytes);

    uint64_t ceiling = (config->sandbox_bytes - RUN_EXTRA_BYTES) / MIB(1) * MIB(1);
    lower_ceiling(&config->limits, ceiling);
    lower_ceiling(&tenants->defaults.limits, ceiling);
    for (size_t i = 0; i < tenants->count; i++)
        lower_ceiling(&tenants->items[i].limits, ceiling);
}

/*
 * By default two guests fit in the sessions' part, since one that is being replaced stays for its
 * sessions. Half of a guest is for its kernel, its worker, its files and its warm pool.
 */
void resource_budget_settle_vms(RunConfig *config)
{
    uint64_t room = config->total_memory ? config->sandbox_bytes / 16 * 7 : UINT64_MAX;
    uint64_t extra_bytes = QEMU_OWN_BYTES + 2 * RUN_EXTRA_BYTES;
    Tenants *tenants = &config->tenants;

    if (!config->vm.memory_bytes)
        config->vm.memory_bytes =
            MIN(DEFAULT_VM_BYTES, MAX(room, MIN_VM_BYTES + extra_bytes) - extra_bytes);
    for (size_t i = 0; i <= tenants->count; i++) {
        Tenant *tenant = i ? &tenants->items[i - 1] : &tenants->defaults;

        tenant->limits.is_in_vm = tenant->has_vm;
        if (tenant->has_vm)
            lower_ceiling(&tenant->limits, config->vm.memory_bytes / 2 / MIB(1) * MIB(1));
    }
}

/* Half are for sessions and a quarter for the queue. The rest is for runs, spares and callers. */
static void divide_descriptors(RunConfig *config, bool has_sandboxes)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return;
    config->queue = MIN(config->queue, files.rlim_cur / 4 / WAITING_RUN_FDS);
    config->max_spares = MAX(files.rlim_cur / 8 / SPARE_FDS, MIN_SPARES);
    config->tool_runs = MIN(files.rlim_cur / 4 * 3 / TOOL_RUN_FDS, MAX_TOOL_RUNS);
    if (has_sandboxes)
        config->sessions = MIN(config->sessions, files.rlim_cur / 2 / SESSION_FDS);
}

static void bound_connections(RunConfig *config)
{
    uint64_t most = MAX(config->service_bytes / CONNECTION_BYTES, MIN_CONNECTIONS);

    config->queue = MIN(config->queue, most / 2);
    config->connections = MIN(config->workers + 2 * config->queue + SPARE_CONNECTIONS, most);
}

int resource_budget_settle(RunConfig *config, bool has_sandboxes, Error *err)
{
    uint64_t host_bytes = host_memory_bytes();

    if (config->total_memory > host_bytes)
        return error_set(err, ERROR_INVALID,
                         "total-memory is %s, but this host or cgroup has only %s",
                         quantity_format(config->total_memory, UNIT_BYTES).text,
                         quantity_format(host_bytes, UNIT_BYTES).text);
    if (!config->total_memory)
        config->total_memory = MAX(host_bytes / 10 * 9, MIN_TOTAL_MEMORY);

    config->service_bytes = MIN(config->total_memory / 8, MAX_SERVICE_BYTES);
    if (has_sandboxes)
        divide_memory(config);
    divide_descriptors(config, has_sandboxes);
    bound_connections(config);
    return 0;
}
