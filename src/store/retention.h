/* Removes what has been kept for long enough, and what dead processes left. */
#pragma once

#include "base/cancel.h"
#include "base/json.h"
#include "store/store.h"

typedef struct Sweep {
    uint64_t files;
    uint64_t file_bytes;
    uint64_t contents; /* of runs and tasks */
    uint64_t records;
    uint64_t leftovers;
    bool is_log_left; /* the database's log may still hold what was removed */
} Sweep;

/* Makes this process's periods the folder's. If the disk is full, a later sweep does. */
int store_save_retention(Store *store, Error *err);

/* In small steps, between which other threads get at the store, and which `cancel` ends. */
int store_sweep(Store *store, const Cancel *cancel, Sweep *sweep, Error *err);

/* Looks at every file, for those that no row and no marker knows of. That takes long. */
int store_sweep_strays(Store *store, Sweep *sweep, Error *err);

json_t *sweep_to_json(const Sweep *sweep);
