/* Where a table file's bytes are: in a file of their own, or unpacked into the scratch file. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/error.h"

enum { CHUNK_BYTES = 65536 };

typedef struct ByteRange {
    int fd; /* borrowed */
    off_t start;
    off_t size;
} ByteRange;

/* The scratch file, which grows only at its end. */
typedef struct Scratch {
    int fd;
    off_t size;
} Scratch;

ByteRange byte_range_skip(ByteRange range, size_t size);

/* A stream of its own, which can't seek. */
FILE *byte_range_open(ByteRange range);

static inline void stream_close(FILE **stream)
{
    fclose(*stream);
}

/* Its first bytes, in `room`. */
Bytes byte_range_head(ByteRange range, char *room, size_t size);

/* The most that a packed file may unpack to. */
off_t byte_range_unpacked_limit(ByteRange packed);

/* An empty range for scratch_append(), until something else is put in the scratch file. */
ByteRange scratch_begin(const Scratch *scratch);
int scratch_append(Scratch *scratch, ByteRange *range, Bytes bytes, Error *err);
