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
} Habitat;

struct Backend {
    /* Gets the default environment ready. A failure is left for the first run to meet. */
    void (*load)(Backend *backend);

    /* Whether runs can start at all. */
    int (*check)(Backend *backend, Error *err);

    /* At admission. After it has succeeded, close() must follow, whatever else does. */
    int (*reserve)(Backend *backend, const RunRequest *request, Berth **ret_berth,
                   Habitat *ret_habitat, Error *err);

    /* A session's berth is reserved for its terms, and then assigned to one step after another. */
    void (*assign)(Berth *berth, const RunRequest *step);

    /* At a step's admission, which may be while another is at work: refuses as reserve() would. */
    int (*vet_step)(const Berth *berth, const RunRequest *step, Error *err);

    /*
     * A run calls each of these once, in this order, and a step all but the last. Whether they
     * succeed or not, the report's fate tells if there can be another step. Two failures are the
     * request's rather than the back end's: ENODATA, an input that could not be fetched, and
     * ENOTDIR, a missing working_dir.
     */
    int (*open)(Berth *berth, const Cancel *cancel, Isolation *ret_isolation, Error *err);
    int (*put_inputs)(Berth *berth, const Cancel *cancel, Report *report, Error *err);
    int (*execute)(Berth *berth, const Attendant *attendant, Report *report, Error *err);
    int (*collect)(Berth *berth, const Collection *collection, Harvest *harvest, Error *err);
    void (*close)(Berth *berth);

    /* A path by which Cloche can read an input that was copied to a session, in a new string. */
    char *(*locate_input)(const Berth *berth, const char *name);

    Stock (*stock)(Backend *backend);
    void (*free)(Backend *backend);
};

/* Sandboxes on this machine. `journal_fd` is for its cgroups, or -1. */
int backend_new_local(const RunConfig *config, int journal_fd, Backend **ret_backend, Error *err);
