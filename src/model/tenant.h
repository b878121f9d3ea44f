/* Each tenant's settings: its limits, quotas, hosts, mounts and environments. */
#pragma once

#include "base/strlist.h"
#include "model/limits.h"

/* A tenant's part of the queue. All zeroes is an equal part, with no bounds of its own. */
typedef struct TenantWeights {
    uint64_t weight;
    uint64_t workers;
    uint64_t waiting;
    uint64_t user_workers; /* for each user that is named */
} TenantWeights;

typedef struct Tenant {
    char *name;
    LimitPolicy limits;
    StrList allowed_hosts;
    StrList endpoints;
    StrList allowed_packages;
    uint64_t storage_bytes; /* LIMIT_UNSET is no bound */
    uint64_t sessions;      /* likewise */
    TenantWeights share;
    bool has_vm; /* its code runs in a virtual machine of its own, or not at all */

    StrList mounts; /* NAME=FOLDER */
    StrList pass_env;
    bool has_own_mounts; /* its section has replaced the general list */
    bool has_own_pass_env;

    StrList environments;    /* all that it may use. If empty, any but the closed ones. */
    const StrList *closed;   /* or NULL */
    const char *own_default; /* NULL if it may use the service's default environment */
} Tenant;

typedef struct Tenants {
    Tenant defaults; /* for any that has no settings of its own */
    Tenant *items;
    size_t count;
    StrList private_environments; /* that only sections name */
    StrList with_jwt_keys;        /* the names of those who can call without an API key */
} Tenants;

const Tenant *tenants_find(const Tenants *tenants, const char *name);
void tenants_free(Tenants *tenants);

/* The folders that sections mount, as they were typed. Some may be general mounts too. */
StrList tenants_section_folders(const Tenants *tenants);

/* The environment that a request's `wanted` stands for, or NULL for the service's default. */
const char *tenant_choose_environment(const Tenant *tenant, const char *wanted);

/* `is_default` says whether that is the service's default environment. */
bool tenant_may_use(const Tenant *tenant, const char *environment, bool is_default);
