/* Where a run's code is executed. The runner knows nothing else about sandboxes. */
#pragma once

#include "env/inventory.h"
#include "run/collect.h"
#include "run/config.h"

typedef struct Backend Backend;

/* One run's or one session's place in a back end. */
typedef struct Berth Berth;

/* The environment that a run is going to have. It lasts as long as the berth. */
typedef struct Habitat {
    const char *name;
    const Inventory *inventory;
    const StrList *visible_paths; /* beside the system's own folders */
    const StrList *mounts;        /* each a NAME, or NAME=FOLDER */
} Habitat;

/* A run's post in the queue is its environment's name. Steps and looks at tables have this one. */
#define COMMON_POST ""

struct Backend {
    /* Whether runs can start at all. */
    int (*check)(Backend *backend, Error *err);

    /*
     * At admission. After it has succeeded, close() must follow, whatever else does. An errand
     * names the open berth of its run as `host`, and any other NULL.
     */
    int (*reserve)(Backend *backend, const RunRequest *request, Berth *host, Berth **ret_berth,
                   Habitat *ret_habitat, Error *err);

    /* A session's berth is reserved for its terms, then assigned to each step, and to NULL after
     * it. */
    void (*assign)(Berth *berth, const RunRequest *step);

    /* At a step's admission, which may be while another is at work: refuses as reserve() would. */
    int (*vet_step)(const Berth *berth, const RunRequest *step, Error *err);

    /*
     * A run calls each of these once, in this order, and a step all but the last. Whether they
     * succeed or not, the report's fate tells if there can be another step. Two failures are the
     * request's rather than the back end's: an input that could not be fetched, and a missing
     * working_dir, are ERROR_INPUT. The habitat may turn out to be another of the same name.
     */
    int (*open)(Berth *berth, const Cancel *cancel, Habitat *habitat, Isolation *ret_isolation,
                Error *err);
    int (*put_inputs)(Berth *berth, const Cancel *cancel, Report *report, Error *err);
    int (*execute)(Berth *berth, const Attendant *attendant, Report *report, Error *err);
    int (*collect)(Berth *berth, const Collection *collection, Harvest *harvest, Error *err);
    void (*close)(Berth *berth);

    /* The host_path that gives an errand an input that was copied to a session, in a new string. */
    char *(*locate_input)(const Berth *berth, const char *name);

    /* {"environments": [...]}, of those that the tenant may use */
    json_t *(*describe_environments)(Backend *backend, const Tenant *tenant);

    Stock (*stock)(Backend *backend);
    void (*free)(Backend *backend);
};

/* Sandboxes on this machine. `journal_fd` is for its cgroups, or -1. */
int backend_new_local(const RunConfig *config, int journal_fd, Backend **ret_backend, Error *err);
