#include "model/tenant.h"

#include <string.h>

#include "env/catalog.h"

const Tenant *tenants_find(const Tenants *tenants, const char *name)
{
    for (size_t i = 0; i < tenants->count; i++)
        if (strcmp(tenants->items[i].name, name) == 0)
            return &tenants->items[i];
    return &tenants->defaults;
}

static void tenant_free(Tenant *tenant)
{
    free(tenant->name);
    strlist_free(&tenant->allowed_hosts);
    strlist_free(&tenant->endpoints);
    strlist_free(&tenant->allowed_packages);
    strlist_free(&tenant->mounts);
    strlist_free(&tenant->pass_env);
    strlist_free(&tenant->environments);
}

void tenants_free(Tenants *tenants)
{
    for (size_t i = 0; i < tenants->count; i++)
        tenant_free(&tenants->items[i]);
    free(tenants->items);
    tenant_free(&tenants->defaults);
    strlist_free(&tenants->private_environments);
    strlist_free(&tenants->with_jwt_keys);
}

StrList tenants_section_folders(const Tenants *tenants)
{
    StrList folders = { 0 };

    for (size_t i = 0; i < tenants->count; i++) {
        const Tenant *tenant = &tenants->items[i];
        for (size_t j = 0; tenant->has_own_mounts && j < tenant->mounts.count; j++)
            strlist_add(&folders, strchr(tenant->mounts.items[j], '=') + 1);
    }
    return folders;
}

const char *tenant_choose_environment(const Tenant *tenant, const char *wanted)
{
    return wanted && strcmp(wanted, DEFAULT_ENVIRONMENT) != 0 ? wanted : tenant->own_default;
}

bool tenant_may_use(const Tenant *tenant, const char *environment, bool is_default)
{
    if (strlist_has(&tenant->environments, environment))
        return true;
    if (tenant->closed && strlist_has(tenant->closed, environment))
        return false;
    return tenant->environments.count == 0 || (is_default && !tenant->own_default);
}
