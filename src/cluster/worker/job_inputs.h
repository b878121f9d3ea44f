/* The files of one spec's inputs on a worker, until its sandbox needs them no more. */
#pragma once

#include "cluster/worker/worker_context.h"

/* All zeroes can be freed. */
typedef struct JobInputs {
    const WorkerContext *shared;
    Channel *channel;
    ExecSpec *spec;
    Cached **pins; /* for each input, NULL unless it is in the cache */
} JobInputs;

/* Gives each input its path, and asks the service for those that the cache lacks. */
int job_inputs_fetch(JobInputs *inputs, Error *err);

/* Sends STAGED, and the copies of what was fetched. After a failure the channel is unusable. */
int job_inputs_report(const JobInputs *inputs, Error *err);

void job_inputs_free(JobInputs *inputs);
