/* The back end that hands each run to a worker, and runs no code itself. */
#pragma once

#include "run/backend.h"

/* A BackendMaker. It lets twice as many runs out of the queue as there are slots for them. */
int backend_new_remote(const RunConfig *config, Store *store, Queue *queue, Backend **ret_backend,
                       Error *err);
