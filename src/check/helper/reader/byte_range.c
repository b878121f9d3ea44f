#include "check/helper/reader/byte_range.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

/* Real tables shrink to a tenth or so, and a bomb to a thousandth. */
#define SPARE_BYTES MIB(64)
enum { MOST_GROWTH = 100 };

typedef struct RangeCursor {
    ByteRange range;
    off_t offset;
} RangeCursor;

static ssize_t cursor_read(void *context, char *data, size_t size)
{
    RangeCursor *cursor = context;
    size_t left = (size_t)MAX(0, cursor->range.size - cursor->offset);
    ssize_t got =
        pread(cursor->range.fd, data, MIN(size, left), cursor->range.start + cursor->offset);

    cursor->offset += MAX(got, 0);
    return got;
}

static int cursor_seek(void *context, off64_t *offset, int whence)
{
    RangeCursor *cursor = context;

    *offset += whence == SEEK_CUR ? cursor->offset : whence == SEEK_END ? cursor->range.size : 0;
    if (*offset < 0)
        return -1;
    cursor->offset = *offset;
    return 0;
}

static int cursor_close(void *cursor)
{
    free(cursor);
    return 0;
}

FILE *byte_range_open(ByteRange range)
{
    RangeCursor *cursor = alloc_zeroed(sizeof(*cursor));
    FILE *stream = fopencookie(
        cursor, "r", (cookie_io_functions_t){ cursor_read, NULL, cursor_seek, cursor_close });

    if (!stream)
        abort();
    cursor->range = range;
    return stream;
}

Bytes byte_range_head(ByteRange range, char *room, size_t size)
{
    AUTO(stream_close) FILE *stream = byte_range_open(range);

    return (Bytes){ room, fread(room, 1, size, stream) };
}

off_t byte_range_unpacked_limit(ByteRange packed)
{
    return (off_t)SPARE_BYTES + MOST_GROWTH * packed.size;
}

ByteRange scratch_begin(const Scratch *scratch)
{
    return (ByteRange){ scratch->fd, scratch->size, 0 };
}

int scratch_append(Scratch *scratch, ByteRange *range, Bytes bytes, Error *err)
{
    if (lseek(scratch->fd, scratch->size, SEEK_SET) < 0 || file_write_fd(scratch->fd, bytes) < 0)
        return error_set(err, ERROR_DISK_FULL, "it needed more than its limit of disk");
    scratch->size += (off_t)bytes.size;
    range->size += (off_t)bytes.size;
    return 0;
}
