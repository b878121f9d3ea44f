/* SHA-256 in hexadecimal, of a stream or of bytes at hand. */
#pragma once

#include <nettle/sha2.h>

#include "base/bytes.h"

typedef struct Sha256 {
    char text[65];
} Sha256;

typedef struct Sha256Stream {
    struct sha256_ctx state;
} Sha256Stream;

void sha256_begin(Sha256Stream *stream);
void sha256_add(Sha256Stream *stream, Bytes bytes);
Sha256 sha256_end(Sha256Stream *stream);
Sha256 sha256_of(Bytes bytes);

/* Hashes a whole file without moving its offset. Returns -1 and sets errno on failure. */
int sha256_of_file(int fd, Sha256 *ret_hash);
