/* A worker process: it sends heartbeats, advertises its environments, and takes jobs. */
#pragma once

#include "cluster/protocol/heartbeat.h"

typedef struct Worker Worker;

/* Returns once it is taking jobs. Signals are to be blocked first, since it starts threads. */
int worker_new(RunConfig *config, Worker **ret_worker, Error *err);
void worker_free(Worker *worker);

Heartbeat worker_heartbeat(Worker *worker);

/* Does the periodic checks until `stop_fd` is readable. Fails if the broker refuses its login. */
int worker_serve(Worker *worker, int stop_fd, Error *err);

/* Takes no more jobs, and finishes those that it has, or drops them once `stop_fd` is readable. */
void worker_drain(Worker *worker, int stop_fd);
