/*
 * A storage session, as LibreChat calls it: the files of one upload or one run, and whose they
 * are. It is itself a stored file that lists them, so it lasts and expires as they do.
 */
#pragma once

#include "http/request.h"

/* A user's files are the caller's own. An agent's or a skill's are shared by whoever names it. */
typedef struct StorageOwner {
    Bytes kind; /* "user" if it is empty */
    Bytes id;
    Bytes version; /* of a skill */
} StorageOwner;

typedef struct StorageSession {
    Id id;
    uint64_t created_ms;
    bool is_read_only; /* what a run does to its files is not kept */
    json_t *file_ids;  /* an array */
} StorageSession;

/* ERROR_INVALID if it names nobody. */
int storage_check_owner(const StorageOwner *owner, Error *err);

/* The user whom its files are for, or NULL if they are for any. */
const char *storage_user(const HttpRequest *http, const StorageOwner *owner);

/* Stores it, and gives it its id and its time. */
int storage_create(const HttpRequest *http, const StorageOwner *owner, StorageSession *session,
                   Error *err);

/* Another owner's is ERROR_NOT_FOUND. */
int storage_find(const HttpRequest *http, const StorageOwner *owner, const char *id,
                 StorageSession *ret_session, Error *err);

/* ERROR_NOT_FOUND unless the session has it, and it has not been deleted. */
int storage_open_file(const HttpRequest *http, const StorageSession *session, const char *id,
                      StoredFile *ret_file, int *ret_fd, Error *err);

void storage_session_free(StorageSession *session);
