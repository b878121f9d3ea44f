/* The back end that hands each run to a worker, and runs no code itself. */
#pragma once

#include "backend/backend.h"
#include "config/config.h"

/* It tells its host whenever the slots of its workers change. */
int backend_new_remote(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                       Error *err);
