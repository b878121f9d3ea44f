/*
 * The state folder: records in cloche.db, and the bytes of files in files/. Threads and processes
 * may share one. Every look-up is by tenant, and another tenant's row is ERROR_NOT_FOUND.
 */
#pragma once

#include "base/error.h"
#include "base/id.h"
#include "base/sha256.h"
#include "model/store_config.h"

typedef struct Store Store;

/* Makes the folder if need be, and clears up after processes that died. */
int store_open(const char *folder, const char *install_folder, const StoreConfig *config,
               Store **ret_store, Error *err);
void store_close(Store *store);

/* Before store_close(): saves it, and the next to open the store, two waits for the disk each. */
void store_keep_short_log(Store *store);

/* The folder's real path. */
const char *store_folder(const Store *store);

/* The periods at the start. What had a period of 0 then is never stored by this process. */
const Retention *store_retention(const Store *store);

/* The periods by which things expire now: another process may have saved others since. */
Retention store_periods(Store *store);

/* Whether a run could be recorded now. */
int store_check(Store *store, Error *err);

/*
 * A file to which this process adds the path of each cgroup, on a line, before making it. Should
 * the process die, another removes them.
 */
int store_cgroup_journal(const Store *store);
