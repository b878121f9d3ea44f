/* A run's or a session's claim on a worker: how it gets one, and what follows if that is lost. */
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

/* `need` has been through worker_registry_find(), so it names an environment and an isolation. */
Assignment assignment_new(RemoteClient *client, const Requirements *need);
void assignment_close(Assignment *assignment);

/*
 * Unless it has a worker, waits until one has pulled its job, or until none is left that could.
 * From then on, and until the next call of this, the channel watches `cancel`.
 */
int assignment_await_worker(Assignment *assignment, const Cancel *cancel, Error *err);

/* Every status of the conversation passes through here, which decides what a lost channel means. */
int assignment_handle_loss(Assignment *assignment, int status, Error *err);
