/* The config file: lines of name = value, and a section for each tenant with its own settings. */
#pragma once

#include "cli/settings.h"

int config_file_read(const char *path, Settings *settings, Error *err);

/*
 * Once all is read: gives each tenant its own settings, and the others where it has none. The
 * tenants point into `settings`.
 */
int config_file_resolve_tenants(Scope command, bool has_environment_flag, Settings *settings,
                                Error *err);
