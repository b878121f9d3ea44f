#include "base/sha256.h"

#include <nettle/version.h>

#include "base/alloc.h"
#include "base/id.h"

void sha256_begin(Sha256Stream *stream)
{
    sha256_init(&stream->state);
}

void sha256_add(Sha256Stream *stream, Bytes bytes)
{
    if (bytes.size)
        sha256_update(&stream->state, bytes.size, (const uint8_t *)bytes.data);
}

Sha256 sha256_end(Sha256Stream *stream)
{
    unsigned char digest[32];
    Sha256 hash;

#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(&stream->state, digest);
#else
    sha256_digest(&stream->state, sizeof(digest), digest);
#endif

    id_hex(digest, sizeof(digest), hash.text);
    return hash;
}

Sha256 sha256_of(Bytes bytes)
{
    Sha256Stream stream;

    sha256_begin(&stream);
    for (size_t done = 0; done < bytes.size; done += PAGE_OUT_BYTES) {
        if (done)
            alloc_blocks->page_out(bytes.data, done);
        sha256_add(&stream, bytes_head(bytes_skip(bytes, done), PAGE_OUT_BYTES));
    }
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
