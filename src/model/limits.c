#include "model/limits.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define IN_SANDBOX(name) #name, offsetof(Limits, sandbox.name)
#define OUTSIDE(name) #name, offsetof(Limits, name)

/* A limit that follows another comes after it. */
const LimitSpec limit_specs[LIMIT_COUNT] = {
    { IN_SANDBOX(wall_ms), UNIT_MS, 1, 30000, 600000, "time on the clock" },
    { IN_SANDBOX(cpu_ms), UNIT_MS, 1, LIMIT_UNSET, LIMIT_UNSET,
      "CPU time of all processes (default: as wall-ms)" },
    { IN_SANDBOX(memory_bytes), UNIT_BYTES, MIB(1), GIB(1), GIB(8), "memory, files included" },
    { IN_SANDBOX(processes), UNIT_COUNT, 1, 128, 4096, "processes and threads at once" },
    { IN_SANDBOX(disk_bytes), UNIT_BYTES, 1, MIB(256), GIB(2), "files that the run writes" },
    { IN_SANDBOX(output_bytes), UNIT_BYTES, 1, MIB(16), MIB(256), "stdout and stderr together" },
    { OUTSIDE(excerpt_bytes), UNIT_BYTES, 0, KIB(64), LIMIT_UNSET, "each stream in a result" },
    { OUTSIDE(artifacts), UNIT_COUNT, 0, 100, 10000, "number of artifacts" },
    { OUTSIDE(artifact_bytes), UNIT_BYTES, 0, MIB(64), GIB(2), "size of each artifact" },
    { OUTSIDE(tool_calls), UNIT_COUNT, 0, 1000, 10000, "calls of the caller's tools" },
    { OUTSIDE(tool_wait_ms), UNIT_MS, 1, 600000, 3600000, "all waits for their results" },
};

#define MEMORY_SPEC (&limit_specs[2])

_Static_assert(sizeof(Limits) == LIMIT_COUNT * sizeof(uint64_t), "every limit has a row");

uint64_t limit_get(const Limits *limits, const LimitSpec *spec)
{
    uint64_t value;

    memcpy(&value, (const char *)limits + spec->offset, sizeof(value));
    return value;
}

void limit_set(Limits *limits, const LimitSpec *spec, uint64_t value)
{
    memcpy((char *)limits + spec->offset, &value, sizeof(value));
}

Limits limits_unset(void)
{
    Limits limits;

    memset(&limits, 0xFF, sizeof(limits));
    return limits;
}

static uint64_t first_set(uint64_t value, uint64_t otherwise)
{
    return value != LIMIT_UNSET ? value : otherwise;
}

static uint64_t ceiling_of(const LimitSpec *spec, const Limits *so_far, const LimitPolicy *policy)
{
    uint64_t ceiling = first_set(limit_get(&policy->ceilings, spec), spec->ceiling);

    if (ceiling != LIMIT_UNSET)
        return ceiling;
    if (spec->unit == UNIT_MS)
        return first_set(policy->ceilings.sandbox.wall_ms, limit_specs[0].ceiling);

    /* Asking for less output does not make the default excerpt too much. */
    return MAX(so_far->sandbox.output_bytes,
               first_set(policy->defaults.sandbox.output_bytes, MIB(16)));
}

uint64_t limits_memory_ceiling(const LimitPolicy *policy)
{
    return first_set(policy->ceilings.sandbox.memory_bytes, MEMORY_SPEC->ceiling);
}

int limits_resolve(Limits *limits, const LimitPolicy *policy, Error *err)
{
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++) {
        uint64_t ceiling = ceiling_of(spec, limits, policy);
        uint64_t fallback = first_set(limit_get(&policy->defaults, spec),
                                      first_set(spec->fallback, limits->sandbox.wall_ms));
        uint64_t value = first_set(limit_get(limits, spec), MIN(fallback, ceiling));

        if (value == LIMIT_HIGHEST)
            value = ceiling;
        if (value < spec->minimum)
            return error_set(err, ERROR_INVALID, "limits.%s must be at least %" PRIu64, spec->name,
                             spec->minimum);
        if (value > ceiling && spec == MEMORY_SPEC && policy->is_memory_short)
            return error_set(err, ERROR_INVALID,
                             "limits.%s is %" PRIu64 ", above the ceiling of %" PRIu64
                             ", which is all that the service has for a run (the setting "
                             "%s)",
                             spec->name, value, ceiling,
                             policy->is_in_vm ? "vm_memory" : "total_memory");
        if (value > ceiling)
            return error_set(err, ERROR_INVALID,
                             "limits.%s is %" PRIu64 ", above the ceiling of %" PRIu64
                             " (the setting max_%s)",
                             spec->name, value, ceiling, spec->name);
        limit_set(limits, spec, value);
    }
    return 0;
}
