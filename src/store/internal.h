/* What the parts of the store share. Each function here is called with the mutex held. */
#pragma once

#include <pthread.h>

#include "store/database.h"
#include "store/files.h"
#include "store/quota.h"

typedef struct KnownInventory {
    Sha256 digest; /* of the environment */
    Sha256 hash;   /* of its stored document */
} KnownInventory;

struct Store {
    char *folder;
    int files_fd;
    int pending_fd; /* the folder of markers, which recovery.c describes */
    int owners_fd;
    int journal_fd;
    int64_t owner;
    bool sync;
    Retention retention;
    uint64_t since_ms; /* nothing counts as older */

    pthread_mutex_t mutex;
    Database *database;
    Claim *claims;
    Retention given_retention;
    bool must_save_retention; /* those periods are the folder's, but the disk had no room */
    uint64_t leftovers;       /* files that have been removed, and that no sweep has counted yet */
    KnownInventory *known_inventories;
    size_t known_inventory_count;
    StrList unrecorded; /* runs and tasks whose ends did not fit on the disk */
};

int recovery_begin(Store *store, Error *err);
void recovery_end(Store *store);

/* What a dead process left unfinished becomes "interrupted". */
int recovery_interrupt(Store *store, Error *err);

/* Removes the files and cgroups that dead processes left. */
void recovery_sweep(Store *store);

int recovery_mark(const Store *store, const Id *file);
void recovery_unmark(const Store *store, const Id *file);

/* Within a transaction: adds a run that has ended to the chain. */
int chain_add(const Store *store, const char *run_id, Error *err);
void chain_prepare(const Store *store); /* compiles its statements ahead */

/* Once for a folder: adds the runs that ended before there was a chain. */
int chain_begin(const Store *store, Error *err);

int retention_load(Store *store, const StoreConfig *config, Error *err);

/* Whatever is from before this has expired. */
int64_t retention_cutoff(const Store *store, uint64_t period_ms);

uint64_t quota_used(const Store *store, const char *tenant);

/* Within a transaction; and after it has been committed. */
int files_insert(const Store *store, const Holder *holder, const StoredFiles *files, Error *err);
void files_settle(const Store *store, const StoredFiles *files);

/* Without the mutex, before either: waits for the disk, if the operator wants that. */
int files_sync(const Store *store, const StoredFiles *files, Error *err);
