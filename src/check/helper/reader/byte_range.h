/* Where a table file's bytes are: in a file of their own, or unpacked into the scratch file. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/error.h"

enum { CHUNK_BYTES = 65536 };

typedef struct Extent {
    int fd; /* borrowed */
    off_t start;
    off_t size;
} Extent;

/* The scratch file, which grows only at its end. */
typedef struct Spool {
    int fd;
    off_t size;
} Spool;

/* A stream of its own, which can seek. */
FILE *extent_open(Extent extent);

static inline void stream_close(FILE **stream)
{
    fclose(*stream);
}

/* Its first bytes, in `room`. */
Bytes extent_head(Extent extent, char *room, size_t size);

/* The most that a packed file may unpack to. */
off_t extent_unpacked_limit(Extent packed);

/* An empty extent for spool_append(), until something else is put in the spool. */
Extent spool_begin(const Spool *spool);
int spool_append(Spool *spool, Extent *extent, Bytes bytes, Error *err);
