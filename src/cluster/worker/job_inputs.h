/* The files of one spec's inputs on a worker, until its sandbox needs them no more. */
#pragma once

#include "cluster/worker/worker_context.h"

/* All zeroes can be freed. */
typedef struct JobInputs {
    const WorkerContext *worker_context;
    Channel *channel;
    ExecSpec *spec;
    Cached **pins; /* for each input, NULL unless it is in the cache */
} JobInputs;

/* Gives each input its path, and asks the service for those that the cache lacks. */
int job_inputs_fetch(JobInputs *job_inputs, Error *err);

/*
 * Sends STAGED, and the copies of what was fetched. After a failure the channel is of no more use.
 */
int job_inputs_report(const JobInputs *job_inputs, Error *err);

void job_inputs_free(JobInputs *job_inputs);
