/* Which of the operator's folders a tenant's sandboxes show, and which they must keep from it. */
#pragma once

#include "config/config.h"

/* Gives the real folder of a NAME=FOLDER setting, in a new string. */
int mounts_resolve(const RunConfig *config, const char *setting, char **ret_folder, Error *err);

/* So that a mistake in a section shows at the start, and not at that tenant's first run. */
int mounts_check_sections(const RunConfig *config, Error *err);

/* The folders, as typed, that sections mount, and neither this tenant nor the general list does. */
StrList mounts_find_foreign(const RunConfig *config, const Tenant *tenant);

/* Whether one of the tenant's mounts holds this real path. */
bool mounts_contain(const Tenant *tenant, const char *path);

/* Whether the tenant's runs could read this folder, though no setting here names it. */
bool mounts_would_show(const RunConfig *config, const Tenant *tenant, const char *folder);
