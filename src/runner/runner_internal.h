/* What runs and sessions know of their runner. */
#pragma once

#include "runner/runner.h"

struct Runner {
    const RunConfig *config;
    Store *store;
    FileSink sink; /* the store's */
    Backend *backend;
    Queue queue;
};

/* All of admission's checks, on a spec made from the request. Settles its limits and its inputs. */
int runner_settle(const Runner *runner, const RunRequest *request, ExecSpec *spec, Error *err);

QueueEntry runner_queue_entry_for(const Runner *runner, const RunRequest *request,
                                  const ExecSpec *spec);
