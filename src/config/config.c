#include "config/config.h"

#include <stdarg.h>
#include <stdio.h>

void config_notice(const RunConfig *config, const char *format, ...)
{
    char message[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    if (config->observer.on_notice)
        config->observer.on_notice(config->observer.context, message);
}

bool config_allows_packages(const RunConfig *config)
{
    for (size_t i = 0; i < config->tenants.count; i++)
        if (config->tenants.items[i].allowed_packages.count)
            return true;
    return config->tenants.defaults.allowed_packages.count > 0;
}

bool config_has_vms(const RunConfig *config)
{
    for (size_t i = 0; i < config->tenants.count; i++)
        if (config->tenants.items[i].has_vm)
            return true;
    return config->tenants.defaults.has_vm;
}
