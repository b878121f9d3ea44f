#include "cluster/protocol/blob_transfer.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"

#define CHUNK_BYTES KIB(128)

enum { CHUNK_PATIENCE_MS = 120000 };

void carry_parcel(Wire *wire, Parcel *parcel, uint64_t max_bytes)
{
    WIRE_NUMBER(wire, parcel->bytes, MIN(max_bytes, WIRE_LARGE));
    wire_hash(wire, &parcel->sha256);
}

int parcel_of_file(int fd, Parcel *ret_parcel)
{
    struct stat st;

    if (fstat(fd, &st) < 0)
        return -1;
    ret_parcel->bytes = (uint64_t)st.st_size;
    return sha256_of_file(fd, &ret_parcel->sha256);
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

int transfer_send(Line *line, const Parcel *parcel, int fd, Bytes content, const Cancel *cancel,
                  Error *err)
{
    AUTO(buffer_free) Buffer read = { 0 };
    Error failure;

    for (uint64_t offset = 0; offset < parcel->bytes;) {
        AUTO(letter_free) Letter letter = letter_new(LETTER_CHUNK);
        size_t size = MIN(parcel->bytes - offset, CHUNK_BYTES);

        if (cancel_wait(cancel, -1, 0) == -ERROR_CANCELLED)
            return letter_send_failure(
                line, &(Error){ .kind = ERROR_CANCELLED, .message = "cancelled" }, NULL, err);
        if (fd >= 0 && read_chunk(fd, offset, size, &read, &failure) < 0)
            return letter_send_failure(line, &failure, NULL, err);

        Bytes chunk = fd >= 0 ? buffer_bytes(&read) : bytes_head(bytes_skip(content, offset), size);
        offset += wire_bytes(&letter.wire, chunk, CHUNK_BYTES).size;
        if (letter_send(line, &letter, err) < 0)
            return error_return(err);
    }
    return 0;
}

int transfer_receive(Line *line, const Parcel *parcel, int to_fd, Error *err)
{
    AUTO(letter_free) Letter letter = { 0 };
    Sha256Stream hash;
    int write_error = 0;

    sha256_begin(&hash);
    for (uint64_t left = parcel->bytes; left;) {
        if (letter_receive(line, CANCEL_NEVER, clock_now_ms() + CHUNK_PATIENCE_MS, 2 * CHUNK_BYTES,
                           &letter, err) < 0)
            return error_return(err);
        if (letter.kind == LETTER_FAILED)
            return letter_read_failure(&letter, 0, NULL, err);

        Bytes chunk = wire_bytes(&letter.wire, bytes_of(""), left);
        wire_require(&letter.wire, chunk.size == MIN(left, CHUNK_BYTES));
        if (letter_check(&letter, LETTER_CHUNK, err) < 0)
            return error_return(err);
        sha256_add(&hash, chunk);
        left -= chunk.size;
        if (!write_error && file_write_fd(to_fd, chunk) < 0)
            write_error = errno;
    }

    if ((errno = write_error))
        return error_errno(err, "write to the state folder");
    return strcmp(sha256_end(&hash).text, parcel->sha256.text) == 0
               ? 0
               : error_set(err, ERROR_FAILED, "its bytes don't match its hash");
}
