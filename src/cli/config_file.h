/* The config file: lines of name = value, and a section for each tenant with settings of its own.
 */
#pragma once

#include "cli/settings.h"

int config_file_read(const char *path, Settings *settings, Error *err);

/* Once all is read: gives each tenant its own settings, and the others where it has none. */
void config_file_settle_tenants(Settings *settings);
