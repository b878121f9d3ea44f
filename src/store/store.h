/*
 * The state folder: records of runs in cloche.db, and their artifacts in files/. Threads and
 * processes may share one. Every look-up is by tenant, and another tenant's row is ENOENT.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/id.h"
#include "base/sha256.h"

typedef struct Store Store;

typedef struct StoredFile {
    Id id;
    char *name;
    char *media_type;
    uint64_t bytes;
    Sha256 sha256;
} StoredFile;

typedef struct StoredFiles {
    StoredFile *items;
    size_t count;
} StoredFiles;

/* A row of the table "runs". Its JSON columns are opaque here. */
typedef struct StoredRun {
    Id id;
    char *tenant;
    char *user;
    char *task_id;
    uint64_t created_ms;
    uint64_t finished_ms; /* 0 if unfinished */
    char *outcome;        /* NULL if unfinished */
    char *code;
    char *setup;
    char *result;
} StoredRun;

/* Makes the folder if need be. Runs that a dead process left unfinished become "interrupted". */
int store_open(const char *folder, const char *install_folder, Store **ret_store, Error *err);
void store_close(Store *store);

/* The folder's real path. */
const char *store_folder(const Store *store);

/* Whether a run could be recorded now. */
int store_check(Store *store, Error *err);

int store_begin_run(Store *store, const StoredRun *run, Error *err);

/* Sets the outcome and result, and makes `files` known, all or nothing. */
int store_finish_run(Store *store, const Id *id, const char *outcome, const char *result,
                     const StoredFiles *files, Error *err);

int store_find_run(Store *store, const char *tenant, const Id *id, StoredRun *ret_run, Error *err);

/* A new file is known to no one until its run is finished. Discard it if that does not happen. */
int store_create_file(Store *store, Id *ret_id, int *ret_fd, Error *err);
void store_discard_file(Store *store, const Id *id);

/* Where the bytes of that id are, or would be, in a new string. */
char *store_file_path(const Store *store, const Id *id);

int store_open_file(Store *store, const char *tenant, const Id *id, StoredFile *ret_file,
                    int *ret_fd, Error *err);

void stored_run_free(StoredRun *run);
void stored_file_free(StoredFile *file);
void stored_files_free(StoredFiles *list);
