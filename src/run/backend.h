/* Where a run's code is executed. The runner knows nothing else about sandboxes. */
#pragma once

#include "run/collect.h"
#include "run/config.h"

typedef struct Backend Backend;

/* One run's place in a back end. */
typedef struct Berth Berth;

struct Backend {
    /* Whether runs can start at all, and whether this one could. */
    int (*check)(Backend *backend, Error *err);
    int (*accepts)(Backend *backend, const RunRequest *request, Error *err);

    /* A run calls each of these once, in this order, and close() whenever open() succeeded. */
    int (*open)(Backend *backend, const RunRequest *request, const Cancel *cancel,
                Berth **ret_berth, Isolation *ret_isolation, Error *err);
    int (*put_inputs)(Berth *berth, const RunRequest *request, Error *err);
    int (*execute)(Berth *berth, const RunRequest *request, const Attendant *attendant,
                   Report *report, Error *err);
    int (*collect)(Berth *berth, const Collection *collection, Harvest *harvest, Error *err);
    void (*close)(Berth *berth);

    void (*free)(Backend *backend);

    const StrList *runtime_paths; /* what its sandboxes show of their host */
};

/* Sandboxes on this machine. */
int backend_new_local(const RunConfig *config, Backend **ret_backend, Error *err);
