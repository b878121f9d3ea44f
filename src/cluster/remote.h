/* The back end that hands each run to a worker, and runs no code itself. */
#pragma once

#include "run/backend.h"

/* A BackendMaker. It keeps the queue at twice the workers' room, so that an order is always ready.
 */
int backend_new_remote(const RunConfig *config, Store *store, Queue *queue, Backend **ret_backend,
                       Error *err);
