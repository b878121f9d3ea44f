/* A run's or a session's hold on a worker: how it gets one, and what follows when that is lost. */
#pragma once

#include <stdatomic.h>

#include "cluster/client/worker_registry.h"
#include "cluster/protocol/rpc.h"
#include "cluster/transport/job_queue.h"

/* The remote back end, which a service's assignments share. */
typedef struct RemoteClient {
    Backend backend;
    const RunConfig *config;
    Id address;
    Broker *broker;
    ChannelMux *mux;
    WorkerRegistry *registry;
    atomic_uint_fast64_t losses;
} RemoteClient;

typedef struct Assignment {
    RemoteClient *client;
    Requirements need;
    Job job;
    Channel *channel; /* NULL unless the job has been placed */
    bool has_worker;
    unsigned losses;
    const char *unrepeatable; /* why the run can't start again, or NULL */
} Assignment;

/* The need has been met once by the registry, and so names an environment and an isolation. */
Assignment assignment_new(RemoteClient *client, const Requirements *need);
void assignment_close(Assignment *assignment);

/*
 * Unless it has a worker, waits until one has pulled its job, or until none is left that could.
 * From then on, and until the next call of this, the channel heeds the cancel.
 */
int assignment_secure(Assignment *assignment, const Cancel *cancel, Error *err);

/*
 * Every status of the conversation goes through this, which decides what the loss of a channel
 * means.
 */
int assignment_settle(Assignment *assignment, int status, Error *err);
