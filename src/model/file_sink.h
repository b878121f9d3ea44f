/* Files that are known by id, and where a back end puts new ones without knowing who keeps them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/id.h"
#include "base/sha256.h"

/* So that a sandbox can read one that is mounted in it. The folder keeps everyone else out. */
enum { STORED_FILE_MODE = 0644 };

typedef struct StoredFile {
    Id id;
    char *name;
    char *media_type;
    uint64_t bytes;
    Sha256 sha256;
    char *user; /* only once it has been looked up */
} StoredFile;

typedef struct StoredFiles {
    StoredFile *items;
    size_t count;
} StoredFiles;

/* A tenant's room for new files. Only the sink looks into it. */
typedef struct QuotaReservation QuotaReservation;

typedef struct FileSink {
    void *context;

    /* The caller hands the file on or discards it. With no `ret_fd`, only an id is reserved. */
    int (*create)(void *context, Id *ret_id, int *ret_fd, Error *err);
    void (*discard)(void *context, const Id *id);

    /* Where the bytes of that id are, or would be, in a new string. */
    char *(*path)(void *context, const Id *id);

    /* Adds to the reservation, if there is room. */
    bool (*reserve)(void *context, QuotaReservation *reservation, uint64_t more_bytes);
} FileSink;

/* Opens one for reading, as open() would. */
int file_sink_open(const FileSink *sink, const Id *id);

/* A file's owner may delete it at any time. */
bool file_sink_has(const FileSink *sink, const Id *id);

/* NULL if none has that name, or `name` is NULL. */
const StoredFile *stored_files_find(const StoredFiles *list, const char *name);

void stored_file_free(StoredFile *file);
void stored_files_free(StoredFiles *list);
