#include "backend/local/env_probe.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"

static const char *default_name(const RunConfig *config)
{
    return config->environment ? config->environment : DEFAULT_ENVIRONMENT;
}

const char *env_probe_resolve_name(const RunConfig *config, const Tenant *tenant,
                                   const char *wanted)
{
    const char *name = tenant_choose_environment(tenant, wanted);

    return name ? name : default_name(config);
}

bool env_probe_is_open(const RunConfig *config, const Tenant *tenant, const char *name)
{
    return tenant_may_use(tenant, name, strcmp(name, default_name(config)) == 0);
}

static StrList names_made(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList made = catalog_names(config->state);
    StrList names = { 0 };

    for (size_t i = 0; i < made.count; i++)
        if (env_probe_is_open(config, tenant, made.items[i]))
            strlist_add(&names, made.items[i]);
    return names;
}

StrList env_probe_names(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList made = names_made(config, tenant);
    StrList names = { 0 };

    if (strcmp(env_probe_resolve_name(config, tenant, NULL), DEFAULT_ENVIRONMENT) == 0)
        strlist_add(&names, DEFAULT_ENVIRONMENT);
    for (size_t i = 0; i < made.count; i++)
        if (strcmp(made.items[i], DEFAULT_ENVIRONMENT) != 0)
            strlist_add(&names, made.items[i]);
    return names;
}

int env_probe_explain_absence(const RunConfig *config, const Tenant *tenant, const char *name,
                              Error *err)
{
    AUTO(strlist_free) StrList names = names_made(config, tenant);

    if (catalog_check_name(name, err) == 0)
        catalog_refuse(name, &names, err);
    err->kind = ERROR_INVALID;
    return error_return(err);
}

int env_probe_complete(const RunConfig *config, EnvProbe *probe, Error *err)
{
    const Toolchain *toolchain = &probe->toolchain;

    if (toolchain_find(config, &probe->manifest, &probe->toolchain, err) < 0)
        return error_return(err);
    probe->inventory = inventory_take(&(InventorySources){
        .cache = toolchain->cache,
        .python_build = toolchain->python_build,
        .package_folders = &toolchain->package_folders,
        .node = toolchain->node.path,
        .node_modules = probe->manifest.node_modules,
    });
    return 0;
}

int env_probe_run(const RunConfig *config, const char *name, EnvProbe *probe, Error *err)
{
    bool is_default = strcmp(name, DEFAULT_ENVIRONMENT) == 0;
    int status = is_default && config->python
                     ? -ERROR_NOT_FOUND
                     : catalog_read(config->state, name, &probe->manifest, err);

    if (status == -ERROR_NOT_FOUND && is_default) {
        probe->manifest.name = alloc_string(name);
        return env_probe_complete(config, probe, err);
    }
    if (status == -ERROR_NOT_FOUND)
        err->kind = ERROR_INVALID;
    if (status < 0)
        return error_return(err);

    probe->hold_fd = catalog_hold(&probe->manifest);
    return env_probe_complete(config, probe, err) < 0 ? error_wrap(err, "the environment %s", name)
                                                      : 0;
}

void env_probe_free(EnvProbe *probe)
{
    inventory_free(&probe->inventory);
    toolchain_free(&probe->toolchain);
    manifest_free(&probe->manifest);
    fd_close(&probe->hold_fd);
}

const char *env_probe_origin(const EnvProbe *probe)
{
    const Manifest *manifest = &probe->manifest;

    if (!manifest->python)
        return "host";
    return manifest->build &&
                   strncmp(manifest->python, manifest->build, strlen(manifest->build)) == 0
               ? "built"
               : "adopted";
}

json_t *env_probe_to_json(const char *name, bool is_default, const char *origin,
                          const Inventory *inventory)
{
    return json_pack("{ss sb ss ss ss? so so}", "name", name, "default", is_default, "origin",
                     origin, "digest", inventory->digest.text, "python", inventory->python_version,
                     "packages", inventory_packages_to_json(&inventory->packages), "npm_packages",
                     inventory_packages_to_json(&inventory->npm_packages));
}

json_t *env_probe_describe(const RunConfig *config, const Tenant *tenant, const char *name,
                           Error *err)
{
    AUTO(env_probe_free) EnvProbe probe = ENV_PROBE_EMPTY;
    bool is_default = strcmp(name, env_probe_resolve_name(config, tenant, NULL)) == 0;

    int status = env_probe_run(config, name, &probe, err);
    if (status == -ERROR_INVALID)
        return NULL;
    if (status < 0)
        return json_pack("{ss sb so}", "name", name, "default", is_default, "error",
                         json_from_text(err->message));
    return env_probe_to_json(name, is_default, env_probe_origin(&probe), &probe.inventory);
}

json_t *env_probe_describe_all(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList names = env_probe_names(config, tenant);
    json_t *list = json_array();

    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(list,
                              env_probe_describe(config, tenant, names.items[i], &(Error){ 0 }));
    return json_pack("{so}", "environments", list);
}
