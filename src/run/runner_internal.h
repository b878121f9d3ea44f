/* What a run knows of its runner. */
#pragma once

#include "run/runner.h"

struct Runner {
    const RunConfig *config;
    Store *store;
    FileSink sink; /* the store's */
    Backend *backend;
    Queue queue;
    Sessions sessions;
};

/* Checks a request, completes its limits and finds its stored inputs. */
int runner_complete_request(const Runner *runner, RunRequest *request, Error *err);

Ticket runner_ticket_for(const Runner *runner, const RunRequest *request);
