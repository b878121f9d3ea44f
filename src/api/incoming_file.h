/* A caller's file on its way into the store, within the tenant's quota, for any protocol. */
#pragma once

#include "http/request.h"
#include "store/quota.h"

/* All zeroes can be freed. Once it has begun, it must not move. */
typedef struct IncomingFile {
    const HttpRequest *http;
    Store *store;
    QuotaReservation reservation;
    StoredFile file;
    int fd;
    bool is_stored;
    Sha256Stream hash;
    Buffer head;
} IncomingFile;

/* It is refused at once if there is no room for `least_bytes`. */
int incoming_file_begin(IncomingFile *incoming, const HttpRequest *http, uint64_t least_bytes,
                        Error *err);
int incoming_file_add(IncomingFile *incoming, Bytes bytes, Error *err);

/* ERROR_INVALID for a name that no input could have. */
int incoming_file_check_name(const char *name, Error *err);

/* Names and scans it. ERROR_MEDIA_TYPE if it is refused. */
int incoming_file_end(IncomingFile *incoming, const char *name, Error *err);

/* In its place, for a file that Cloche has written itself. */
void incoming_file_end_as(IncomingFile *incoming, const char *name, const char *media_type);

/* Stores one or more that have ended, all or none. Without a `user`, they are for any. */
int incoming_files_store(IncomingFile *files, size_t count, const char *user, Error *err);

/* Unless it was stored, nothing is left of it. */
void incoming_file_free(IncomingFile *incoming);
