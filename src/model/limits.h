/* The limits. One table drives requests, flags, the config file, the help and the record. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/quantity.h"

#define LIMIT_UNSET UINT64_MAX
#define LIMIT_HIGHEST (UINT64_MAX - 1) /* whatever the ceiling is */

enum {
    MAX_STRETCH = 8, /* times wall_ms, for a run whose waits for a core don't count */
    MAX_URL_BYTES = 8192,
    MAX_TENANT_BYTES = 64,
};

typedef struct SandboxLimits {
    uint64_t wall_ms;
    uint64_t cpu_ms;
    uint64_t memory_bytes;
    uint64_t processes;
    uint64_t disk_bytes;
    uint64_t output_bytes;
} SandboxLimits;

typedef struct Limits {
    SandboxLimits sandbox;
    uint64_t excerpt_bytes;
    uint64_t artifacts;
    uint64_t artifact_bytes;
    uint64_t tool_calls;
    uint64_t tool_wait_ms;
} Limits;

typedef struct LimitSpec {
    const char *name;
    size_t offset;
    Unit unit;
    uint64_t minimum;
    uint64_t fallback; /* LIMIT_UNSET in either of these: it follows another limit */
    uint64_t ceiling;
    const char *help;
} LimitSpec;

enum { LIMIT_COUNT = 11 };

extern const LimitSpec limit_specs[LIMIT_COUNT];

/* What the operator has chosen. Anything unset is as in the table. */
typedef struct LimitPolicy {
    Limits defaults;
    Limits ceilings;
    bool is_memory_short; /* the ceiling of memory is what the service has, and not what was set */
    bool is_in_vm;        /* or rather, what its tenant's VM has */
} LimitPolicy;

Limits limits_unset(void);
uint64_t limit_get(const Limits *limits, const LimitSpec *spec);
void limit_set(Limits *limits, const LimitSpec *spec, uint64_t value);

uint64_t limits_memory_ceiling(const LimitPolicy *policy);

/* Fills in what `limits` leaves unset, and refuses what is out of range. */
int limits_resolve(Limits *limits, const LimitPolicy *policy, Error *err);
