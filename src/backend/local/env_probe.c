#include "backend/local/env_probe.h"

#include <string.h>

#include "base/alloc.h"
#include "base/json.h"

static const char *default_name(const RunConfig *config)
{
    return config->environment ? config->environment : DEFAULT_ENVIRONMENT;
}

const char *survey_resolve_name(const RunConfig *config, const Tenant *tenant, const char *wanted)
{
    const char *name = tenant_choose_environment(tenant, wanted);

    return name ? name : default_name(config);
}

bool survey_is_open(const RunConfig *config, const Tenant *tenant, const char *name)
{
    return tenant_may_use(tenant, name, strcmp(name, default_name(config)) == 0);
}

static StrList names_made(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList made = catalog_names(config->state);
    StrList names = { 0 };

    for (size_t i = 0; i < made.count; i++)
        if (survey_is_open(config, tenant, made.items[i]))
            strlist_add(&names, made.items[i]);
    return names;
}

StrList survey_names(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList made = names_made(config, tenant);
    StrList names = { 0 };

    if (strcmp(survey_resolve_name(config, tenant, NULL), DEFAULT_ENVIRONMENT) == 0)
        strlist_add(&names, DEFAULT_ENVIRONMENT);
    for (size_t i = 0; i < made.count; i++)
        if (strcmp(made.items[i], DEFAULT_ENVIRONMENT) != 0)
            strlist_add(&names, made.items[i]);
    return names;
}

void survey_explain_absence(const RunConfig *config, const Tenant *tenant, const char *name,
                            Error *err)
{
    AUTO(strlist_free) StrList names = names_made(config, tenant);

    if (catalog_check_name(name, err) == 0)
        catalog_refuse(name, &names, err);
    err->kind = ERROR_INVALID;
}

int survey_complete(const RunConfig *config, Survey *survey, Error *err)
{
    const Toolchain *toolchain = &survey->toolchain;

    if (toolchain_find(config, &survey->manifest, &survey->toolchain, err) < 0)
        return error_return(err);
    survey->inventory = inventory_take(&(InventorySources){
        .cache = toolchain->cache,
        .python_build = toolchain->python_build,
        .package_folders = &toolchain->package_folders,
        .node = toolchain->node.path,
        .node_modules = survey->manifest.node_modules,
    });
    return 0;
}

int survey_take(const RunConfig *config, const char *name, Survey *survey, Error *err)
{
    bool is_default = strcmp(name, DEFAULT_ENVIRONMENT) == 0;
    int status = is_default && config->python
                     ? -ERROR_NOT_FOUND
                     : catalog_read(config->state, name, &survey->manifest, err);

    if (status == -ERROR_NOT_FOUND && is_default) {
        survey->manifest.name = alloc_string(name);
        return survey_complete(config, survey, err);
    }
    if (status == -ERROR_NOT_FOUND)
        err->kind = ERROR_INVALID;
    if (status < 0)
        return error_return(err);

    survey->hold_fd = catalog_hold(&survey->manifest);
    return survey_complete(config, survey, err) < 0 ? error_wrap(err, "the environment %s", name)
                                                    : 0;
}

void survey_free(Survey *survey)
{
    inventory_free(&survey->inventory);
    toolchain_free(&survey->toolchain);
    manifest_free(&survey->manifest);
    fd_close(&survey->hold_fd);
}

const char *survey_origin(const Survey *survey)
{
    const Manifest *manifest = &survey->manifest;

    if (!manifest->python)
        return "host";
    return manifest->build &&
                   strncmp(manifest->python, manifest->build, strlen(manifest->build)) == 0
               ? "built"
               : "adopted";
}

json_t *survey_to_json(const char *name, bool is_default, const char *origin,
                       const Inventory *inventory)
{
    return json_pack("{ss sb ss ss ss? so so}", "name", name, "default", is_default, "origin",
                     origin, "digest", inventory->digest.text, "python", inventory->python_version,
                     "packages", inventory_packages_to_json(&inventory->packages), "npm_packages",
                     inventory_packages_to_json(&inventory->npm_packages));
}

json_t *survey_describe(const RunConfig *config, const Tenant *tenant, const char *name, Error *err)
{
    AUTO(survey_free) Survey survey = SURVEY_EMPTY;
    bool is_default = strcmp(name, survey_resolve_name(config, tenant, NULL)) == 0;

    int status = survey_take(config, name, &survey, err);
    if (status == -ERROR_INVALID)
        return NULL;
    if (status < 0)
        return json_pack("{ss sb so}", "name", name, "default", is_default, "error",
                         json_from_text(err->message));
    return survey_to_json(name, is_default, survey_origin(&survey), &survey.inventory);
}

json_t *survey_describe_all(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList names = survey_names(config, tenant);
    json_t *list = json_array();
    Error gone;

    for (size_t i = 0; i < names.count; i++)
        json_array_append_new(list, survey_describe(config, tenant, names.items[i], &gone));
    return json_pack("{so}", "environments", list);
}
