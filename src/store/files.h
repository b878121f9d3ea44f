/* Uploads, artifacts and kept inputs: the table "files", and their bytes. */
#pragma once

#include "base/strlist.h"
#include "model/file_sink.h"
#include "store/store.h"

/* Who owns new files. All but the tenant may be NULL. */
typedef struct FileOwner {
    const char *tenant;
    const char *user;
    const char *run_id;
    const char *task_id;
    const char *key_id;
} FileOwner;

/*
 * A new file is known to no one until it is added, by itself or with its run. Discard it if that
 * does not happen; after a crash, recovery does. With no `ret_fd`, only its id is reserved.
 */
int store_create_file(Store *store, Id *ret_id, int *ret_fd, Error *err);
void store_discard_file(Store *store, const Id *id);
void store_discard_files(Store *store, const StoredFiles *files);

/* All or nothing. ERROR_QUOTA if the tenant would then have more than `quota_bytes`. */
int store_add_files(Store *store, const FileOwner *owner, const StoredFiles *files,
                    uint64_t quota_bytes, Error *err);

/* Where the bytes of that id are, or would be, in a new string. */
char *store_file_path(const Store *store, const Id *id);

/* For a file that this process has just made, which may not be kept at all. */
int store_open_bytes(const Store *store, const Id *id, int *ret_fd, Error *err);
bool store_read_bytes(const Store *store, const StoredFile *file, Buffer *out);

/* One that has expired is ERROR_NOT_FOUND, even before it has been removed. */
int store_open_file(Store *store, const char *tenant, const Id *id, StoredFile *ret_file,
                    int *ret_fd, Error *err);

/* With a `key_id`, a file that this key did not store is ERROR_FORBIDDEN. */
int store_delete_file(Store *store, const char *tenant, const Id *key_id, const Id *id, Error *err);

/* For those who make files and know no store. */
FileSink store_sink(Store *store);
