/* The process that runs code for services: it says who it is, and keeps its job threads in jobs. */
#pragma once

#include "cluster/protocol/heartbeat.h"

typedef struct Worker Worker;

/* Returns once it is taking jobs. Signals are to be blocked first, since it starts threads. */
int worker_new(RunConfig *config, Worker **ret_worker, Error *err);
void worker_free(Worker *worker);

Heartbeat worker_heartbeat(Worker *worker);

/* Keeps house until `stop_fd` is readable. It fails if the broker will no longer have it. */
int worker_serve(Worker *worker, int stop_fd, Error *err);

/*
 * Takes no more jobs, and finishes those that it has, or gives them up once `stop_fd` is readable.
 */
void worker_drain(Worker *worker, int stop_fd);
