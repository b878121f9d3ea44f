/* Where a run's code is executed. The runner knows nothing else about sandboxes. */
#pragma once

#include "artifact/collect.h"
#include "env/inventory.h"
#include "model/session_call.h"
#include "model/tenant.h"

typedef struct Backend Backend;

/* What one run or one session holds in a back end. */
typedef struct Lease Lease;

/* The environment that a run is going to have. It lasts as long as the lease. */
typedef struct EnvInfo {
    const char *name;
    const Inventory *inventory;
    const StrList *visible_paths; /* beside the system's own folders */
    const StrList *mounts;        /* each a NAME, or NAME=FOLDER */
} EnvInfo;

/* The workers that a service hands its runs to. */
typedef struct WorkerStats {
    bool exists;
    bool has_broker;
    uint64_t ready;
    uint64_t unready;
    uint64_t mismatched;
    uint64_t slots; /* of those that are ready */
    uint64_t busy;
    uint64_t losses; /* times that a worker was lost to a run or a step */
} WorkerStats;

/* What is being kept ready for runs. */
typedef struct PoolStats {
    uint64_t spares;
    uint64_t not_prewarmed; /* of the zygotes' spares, with those that are yet to be built */
    uint64_t zygotes;
    uint64_t loading_zygotes; /* or waiting for their turn to */
    uint64_t bytes;
    WorkerStats worker_stats;
} PoolStats;

/*
 * The slots of the workers that would get an environment's runs, or of all for a NULL name.
 * `leftovers` are the runs of those that take no more. It is called in any thread.
 */
typedef void (*SlotsHandler)(void *context, const char *environment, uint64_t slots,
                             uint64_t leftovers);

/* What a back end is given by the process that makes it. */
typedef struct BackendHost {
    int journal_fd; /* for its cgroups, or -1 */
    SlotsHandler on_slots;
    void *context;
} BackendHost;

struct Backend {
    bool overlaps_subruns; /* another thread may take one through while its run executes */

    /* Optional. Gives the back end that has a tenant's leases, if this one only chooses. */
    Backend *(*choose)(Backend *backend, const char *tenant);

    /* Whether runs can start at all. */
    int (*check)(Backend *backend, Error *err);

    /*
     * At admission. After it has succeeded, close() must follow, whatever else does. The spec is
     * not kept. A subrun names the open lease of its run as `parent`, and gets the same build of
     * the environment. Any other gives NULL.
     */
    int (*reserve)(Backend *backend, const ExecSpec *spec, Lease *parent, Lease **ret_lease,
                   EnvInfo *ret_env_info, Error *err);

    /* At a step's admission, which may be while another is at work: refuses as reserve() would. */
    int (*validate_step)(const Lease *lease, const ExecSpec *step, Error *err);

    /*
     * A run calls each of these once, in this order, and a step all but the last. Whether they
     * succeed or not, the report's session_state tells if there can be another step. Two failures
     * are the request's rather than the back end's: an input that could not be fetched, and a
     * missing working_dir, are ERROR_INPUT. The spec must last until the run has ended. The
     * environment may turn out to be another of the same name.
     */
    int (*open)(Lease *lease, const ExecSpec *spec, const Cancel *cancel, EnvInfo *env_info,
                Isolation *ret_isolation, Error *err);
    int (*put_inputs)(Lease *lease, const Cancel *cancel, Report *report, Error *err);
    int (*execute)(Lease *lease, const ExecIO *io, Report *report, Error *err);
    int (*collect)(Lease *lease, const Collection *collection, Outputs *outputs, Error *err);
    void (*close)(Lease *lease);

    /*
     * In place of close(), for a step that has had its turn. To give a session its sandbox and run
     * nothing, this may follow put_inputs().
     */
    void (*end_step)(Lease *lease);

    /*
     * Any thread may make these, beside steps and each other, once a step has been staged. Free the
     * reply in either case. ERROR_HUNG_UP means that the daemon has died, and its processes with
     * it; and ERROR_INTERRUPTED that the sandbox is gone.
     */
    int (*call)(Lease *lease, const SessionCall *call, CallReply *reply, Error *err);

    /* Optional, in any thread. Whether a session's worker is waiting for it to move, and stop. */
    bool (*is_draining)(const Lease *lease);

    /* Ends a session's sandbox, while no step or call is under way. The next step gets a new one.
     */
    void (*reset)(Lease *lease);

    /* {"environments": [...]}, of those that the tenant may use */
    json_t *(*describe_environments)(Backend *backend, const Tenant *tenant);

    PoolStats (*pool_stats)(Backend *backend);
    void (*free)(Backend *backend);
};

static inline Backend *backend_of_tenant(Backend *backend, const char *tenant)
{
    return backend->choose ? backend->choose(backend, tenant) : backend;
}
