/* The back end that runs code on this machine. */
#pragma once

#include "backend/backend.h"
#include "config/config.h"

/* The config's isolation has been settled. */
int backend_new_local(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                      Error *err);
