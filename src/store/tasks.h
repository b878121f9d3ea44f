/* The table "tasks". A task's document is opaque here. */
#pragma once

#include "store/store.h"

typedef struct StoredTask {
    Id id;
    const char *tenant; /* these two are saved, and not read back */
    const char *user;
    char *status;   /* NULL while it is running */
    char *facts;    /* its metadata, which outlasts the document */
    char *document; /* NULL once it has expired */
} StoredTask;

/* Adds the row, or brings it up to date, and waits for the disk. ERROR_QUOTA as for a run. */
int store_save_task(Store *store, const StoredTask *task, uint64_t quota_bytes, Error *err);

int store_find_task(Store *store, const char *tenant, const Id *id, StoredTask *ret_task,
                    Error *err);

/* The one that this user finished last. */
int store_find_last_task(Store *store, const char *tenant, const char *user, Id *ret_id,
                         Error *err);

void stored_task_free(StoredTask *task);
