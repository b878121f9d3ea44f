/* The back end that gives some tenants a virtual machine each, and the rest the local back end. */
#pragma once

#include "backend/backend.h"
#include "config/config.h"

/* The config's isolation has been settled. */
int backend_new_vm(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                   Error *err);
