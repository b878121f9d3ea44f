#include "cluster/protocol/blob_transfer.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define CHUNK_BYTES KIB(128)

enum { CHUNK_TIMEOUT_MS = 120000 };

void codec_blob(Codec *codec, BlobRef *blob, uint64_t max_bytes)
{
    CODEC_NUMBER(codec, blob->bytes, MIN(max_bytes, CODEC_LARGE));
    codec_hash(codec, &blob->sha256);
}

int blob_of_file(int fd, BlobRef *ret_blob)
{
    struct stat st;

    if (fstat(fd, &st) < 0)
        return -1;
    ret_blob->bytes = (uint64_t)st.st_size;
    return sha256_of_file(fd, &ret_blob->sha256);
}

static int read_chunk(int fd, uint64_t offset, size_t size, Buffer *chunk, Error *err)
{
    chunk->size = 0;

    ssize_t got = pread(fd, buffer_reserve(chunk, size), size, (off_t)offset);
    if (got < 0)
        return error_errno(err, "read a file");
    buffer_commit(chunk, (size_t)got);
    return (size_t)got == size ? 0
                               : error_set(err, ERROR_INPUT, "read a file: it has become shorter");
}

int blob_send(Channel *channel, const BlobRef *blob, int fd, Bytes content, const Cancel *cancel,
              Error *err)
{
    AUTO(buffer_free) Buffer read = { 0 };
    Error failure;

    for (uint64_t offset = 0; offset < blob->bytes;) {
        AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_CHUNK);
        size_t size = MIN(blob->bytes - offset, CHUNK_BYTES);

        if (cancel_wait(cancel, -1, 0) == -ERROR_CANCELLED)
            return rpc_send_failure(
                channel, &(Error){ .kind = ERROR_CANCELLED, .message = "cancelled" }, NULL, err);
        if (fd >= 0 && read_chunk(fd, offset, size, &read, &failure) < 0)
            return rpc_send_failure(channel, &failure, NULL, err);

        Bytes chunk = fd >= 0 ? buffer_bytes(&read) : bytes_head(bytes_skip(content, offset), size);
        offset += codec_bytes(&rpc.codec, chunk, CHUNK_BYTES).size;
        if (rpc_send(channel, &rpc, err) < 0)
            return error_return(err);
    }
    return 0;
}

int blob_receive(Channel *channel, const BlobRef *blob, int to_fd, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = { 0 };
    Sha256Stream hash;
    int write_error = 0;

    sha256_begin(&hash);
    for (uint64_t left = blob->bytes; left;) {
        if (rpc_receive(channel, CANCEL_NEVER, clock_now_ms() + CHUNK_TIMEOUT_MS, 2 * CHUNK_BYTES,
                        &rpc, err) < 0)
            return error_return(err);
        if (rpc.kind == RPC_FAILED)
            return rpc_read_failure(&rpc, 0, NULL, err);

        Bytes chunk = codec_bytes(&rpc.codec, bytes_of(""), left);
        codec_require(&rpc.codec, chunk.size == MIN(left, CHUNK_BYTES));
        if (rpc_check(&rpc, RPC_CHUNK, err) < 0)
            return error_return(err);
        sha256_add(&hash, chunk);
        left -= chunk.size;
        if (!write_error && file_write_fd(to_fd, chunk) < 0)
            write_error = errno;
    }

    if ((errno = write_error))
        return error_errno(err, "write to the state folder");
    return strcmp(sha256_end(&hash).text, blob->sha256.text) == 0
               ? 0
               : error_set(err, ERROR_FAILED, "its bytes don't match its hash");
}
