/* A text file as UTF-8, a chunk at a time, whatever it is encoded in. */
#pragma once

#include <iconv.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/error.h"

typedef struct TextReader {
    int fd;
    off_t offset;
    const char *encoding;
    iconv_t converter; /* NULL for UTF-8, which is only checked */
    Buffer raw;
    Buffer decoded;
} TextReader;

/* Free it after a failure too. */
int text_open(TextReader *reader, int fd, const char *encoding, Error *err);
void text_close(TextReader *reader);

/*
 * Gives the next chunk, without a byte order mark, or an empty one at the end. A failure comes only
 * after all that precedes it, so that the caller knows the line.
 */
int text_next(TextReader *reader, Bytes *ret_chunk, Error *err);
