/* The table "tasks", and the summaries that the database keeps of it. */
#pragma once

#include "base/strlist.h"
#include "store/page.h"

typedef struct StoredTask {
    Id id;
    const char *tenant; /* these two are saved, and not read back */
    const char *user;
    char *status;   /* NULL while it is running */
    char *facts;    /* its metadata, which outlasts the document */
    char *document; /* NULL once it has expired */
} StoredTask;

/* Each text may be NULL. */
typedef struct TaskFilter {
    PageRequest page;
    const char *status;
    const char *user;
    const char *parent_id;
} TaskFilter;

/* Adds the row, or brings it up to date, and waits for the disk. ERROR_QUOTA as for a run. */
int store_save_task(Store *store, const StoredTask *task, uint64_t quota_bytes, Error *err);

int store_find_task(Store *store, const char *tenant, const Id *id, StoredTask *ret_task,
                    Error *err);

/* As page_read(), with a JSON object for each task. */
int store_list_tasks(Store *store, const TaskFilter *filter, StrList *summaries,
                     Id *ret_next_cursor, Error *err);

/* The one that this user finished last. */
int store_find_last_task(Store *store, const char *tenant, const char *user, Id *ret_id,
                         Error *err);

void stored_task_free(StoredTask *task);
