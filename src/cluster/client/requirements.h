/* What a run needs of a worker. */
#pragma once

#include "base/sha256.h"
#include "model/language.h"
#include "model/tenant.h"

typedef struct Requirements {
    const char *environment; /* NULL for the workers' default */
    const char *isolation;   /* NULL until it has been chosen */
    const Tenant *tenant;
    const char *named_default; /* the service's --environment, or NULL */
    Sha256 mount_set;
    Language language;
    bool is_session;
} Requirements;
