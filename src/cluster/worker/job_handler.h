/* A worker's part in one job: it does what the service's messages ask, with the local back end. */
#pragma once

#include "cluster/worker/worker_context.h"

/* Returns once the channel is of no more use, and says whether the service had any work. */
bool job_handler_run(const WorkerContext *shared, Channel *channel, bool is_session);
