/* A run's or a session's claim on a worker: how it gets one, and what follows if that is lost. */
#pragma once

#include <stdatomic.h>

#include "cluster/client/requirements.h"
#include "cluster/protocol/env_advert.h"
#include "cluster/protocol/rpc.h"

typedef struct Assignment Assignment;
typedef struct RemoteClient RemoteClient;

/* What leases share whose workers are elsewhere: behind a broker, or in virtual machines. */
struct RemoteClient {
    Backend backend;
    const RunConfig *config;

    /* At admission. `ret_need` then names an isolation. */
    int (*find)(RemoteClient *client, const ExecSpec *spec, Requirements *ret_need,
                EnvAdvert *ret_advert, Error *err);

    /* Waits until a worker has called on the assignment's channel, which this makes. */
    int (*await_worker)(Assignment *assignment, const Cancel *cancel, Error *err);

    /* Once the channel is hung up. `was_up` says whether it had a worker until then. */
    void (*let_go)(Assignment *assignment, bool was_up);

    /* The rest is optional. The first is for a worker that is there, but has missed a deadline. */
    void (*on_stall)(Assignment *assignment);
    bool (*on_pause)(Assignment *assignment, bool is_paused); /* false if it is stopping */
    bool (*is_draining)(const Assignment *assignment);

    /* Puts what the client itself knows in place of what a worker has said on opening a lease. */
    void (*amend)(const Assignment *assignment, Isolation *isolation, WorkerEnv *worker_env);

    bool shares_folders; /* a worker may have mounts that hold other tenants' */
    atomic_uint_fast64_t losses;
};

struct Assignment {
    RemoteClient *client;
    Requirements need;
    char tenant[MAX_TENANT_BYTES + 1];
    Id id;
    void *worker;      /* for the client's own use */
    unsigned slowdown; /* by which its worker's clock may run behind */
    Channel *channel;  /* NULL unless the job has been placed */
    bool has_worker;
    bool is_paused; /* for the client's own use too */
    unsigned losses;
    const char *unrepeatable; /* why the run can't start again, or NULL */
};

/* `need` names an environment and an isolation. */
Assignment assignment_new(RemoteClient *client, const Requirements *need, const char *tenant);
void assignment_close(Assignment *assignment);

/*
 * Unless it has a worker, waits until one has pulled its job, or until none is left that could.
 * From then on, and until the next call of this, the channel watches `cancel`.
 */
int assignment_await_worker(Assignment *assignment, const Cancel *cancel, Error *err);

/* Every status of the conversation passes through here, which decides what a lost channel means. */
int assignment_handle_loss(Assignment *assignment, int status, Error *err);
