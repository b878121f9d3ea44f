/*
 * Finds out what an environment is, without starting anything that stays.
 *
 * Asking Python for its paths and hashing its packages would take longer than a run, so both are
 * kept in cache/. It is asked again when the interpreter, a directory on its path, a .pth file or a
 * package's metadata has changed.
 */
#pragma once

#include "backend/local/toolchain.h"
#include "env/inventory.h"

typedef struct EnvProbe {
    Manifest manifest;
    int hold_fd;
    Toolchain toolchain;
    Inventory inventory;
} EnvProbe;

#define ENV_PROBE_EMPTY ((EnvProbe){ .hold_fd = -1 })

/* The name for which a request's `wanted` stands. That may be NULL. */
const char *env_probe_resolve_name(const RunConfig *config, const Tenant *tenant,
                                   const char *wanted);

bool env_probe_is_open(const RunConfig *config, const Tenant *tenant, const char *name);

/* All that the tenant can ask for, in order. */
StrList env_probe_names(const RunConfig *config, const Tenant *tenant);

/* ERROR_INVALID, in the same words for another tenant's environment as for a missing one. */
int env_probe_explain_absence(const RunConfig *config, const Tenant *tenant, const char *name,
                              Error *err);

/*
 * Until one is made under that name, "default" is the host's own interpreters. ERROR_INVALID if
 * there is no such environment. Free the probe in either case.
 */
int env_probe_run(const RunConfig *config, const char *name, EnvProbe *probe, Error *err);

/* The same for a probe whose manifest has been filled in already. */
int env_probe_complete(const RunConfig *config, EnvProbe *probe, Error *err);

void env_probe_free(EnvProbe *probe);

/* "host", "built" or "adopted". */
const char *env_probe_origin(const EnvProbe *probe);

json_t *env_probe_to_json(const char *name, bool is_default, const char *origin,
                          const Inventory *inventory);

/* Describes an environment, or says why it can't be used. NULL if there is none of that name. */
json_t *env_probe_describe(const RunConfig *config, const Tenant *tenant, const char *name,
                           Error *err);

/* {"environments": [...]} */
json_t *env_probe_describe_all(const RunConfig *config, const Tenant *tenant);
