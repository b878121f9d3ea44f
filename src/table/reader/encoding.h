/* Which encoding a text file is in, judged on all of its bytes. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct Encoding {
    const char *name; /* as both Python and reading_iconv_name() know it */
    bool guessed;
} Encoding;

/* Fails if no encoding is likely, or if two are. */
int encoding_detect(int fd, Encoding *ret_encoding, Error *err);
