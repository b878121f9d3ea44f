#include "run/tenant.h"

#include <string.h>

const Tenant *tenants_find(const Tenants *tenants, const char *name)
{
    for (size_t i = 0; i < tenants->count; i++)
        if (strcmp(tenants->items[i].name, name) == 0)
            return &tenants->items[i];
    return &tenants->usual;
}

void tenants_free(Tenants *tenants)
{
    for (size_t i = 0; i < tenants->count; i++) {
        free(tenants->items[i].name);
        strlist_free(&tenants->items[i].allowed_hosts);
    }
    free(tenants->items);
    strlist_free(&tenants->usual.allowed_hosts);
}
