/* A session's working directory as a step left it, against which the next step's is compared. */
#pragma once

#include <sys/stat.h>

#include "model/file_sink.h"

typedef struct Holding {
    char *path; /* from the working directory */
    uint64_t bytes;
    struct timespec changed;
    StoredFile artifact; /* it has no name unless the file has been accepted as one */
} Holding;

typedef struct Holdings {
    Holding *items;
    size_t count;
    bool is_whole; /* and sorted */
} Holdings;

/* The pointer lasts until the next is added. */
Holding *holdings_add(Holdings *holdings, const char *path, const struct stat *st);
void holdings_close(Holdings *holdings);

/* These must be whole, or empty. */
const Holding *holdings_find(const Holdings *holdings, const char *path);

void holding_set_artifact(Holding *holding, const StoredFile *artifact);

/* Whether the two have the same size and time. Their contents may differ all the same. */
bool holdings_look_alike(const Holding *a, const Holding *b);

/* They are borrowed: free only the array. */
StoredFiles holdings_artifacts(const Holdings *holdings);

void holdings_free(Holdings *holdings);
