#include "base/sha256.h"

#include <gnutls/crypto.h>

#include "base/id.h"

void sha256_begin(Sha256Stream *stream)
{
    gnutls_hash_hd_t state;

    /* Only for want of memory: see alloc.h. */
    if (gnutls_hash_init(&state, GNUTLS_DIG_SHA256) < 0)
        abort();
    stream->state = state;
}

void sha256_add(Sha256Stream *stream, Bytes bytes)
{
    gnutls_hash(stream->state, bytes.data, bytes.size);
}

Sha256 sha256_end(Sha256Stream *stream)
{
    unsigned char digest[32];
    Sha256 hash;

    gnutls_hash_deinit(TAKE_PTR(stream->state), digest);
    id_hex(digest, sizeof(digest), hash.text);
    return hash;
}

Sha256 sha256_of(Bytes bytes)
{
    Sha256Stream stream;

    sha256_begin(&stream);
    sha256_add(&stream, bytes);
    return sha256_end(&stream);
}

int sha256_of_file(int fd, Sha256 *ret_hash)
{
    char chunk[65536];
    Sha256Stream stream;
    ssize_t got;

    sha256_begin(&stream);
    for (off_t offset = 0; (got = pread(fd, chunk, sizeof(chunk), offset)) > 0; offset += got)
        sha256_add(&stream, (Bytes){ chunk, (size_t)got });
    *ret_hash = sha256_end(&stream);
    return (int)got;
}
