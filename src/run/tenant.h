/* What the operator allows each tenant. */
#pragma once

#include "run/limit.h"
#include "run/queue.h"

typedef struct Tenant {
    char *name;
    LimitPolicy limits;
    StrList allowed_hosts;
    uint64_t storage_bytes; /* LIMIT_UNSET is no bound */
    uint64_t sessions;      /* likewise */
    Share share;
} Tenant;

typedef struct Tenants {
    Tenant usual; /* for any that has no settings of its own */
    Tenant *items;
    size_t count;
} Tenants;

const Tenant *tenants_find(const Tenants *tenants, const char *name);
void tenants_free(Tenants *tenants);
