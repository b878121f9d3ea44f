#include "check/helper/reader/byte_range.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

/* Real tables shrink to a tenth or so, and a bomb to a thousandth. */
#define SPARE_BYTES MIB(64)
enum { MOST_GROWTH = 100 };

typedef struct Cursor {
    Extent extent;
    off_t offset;
} Cursor;

static ssize_t cursor_read(void *context, char *data, size_t size)
{
    Cursor *cursor = context;
    size_t left = (size_t)MAX(0, cursor->extent.size - cursor->offset);
    ssize_t got =
        pread(cursor->extent.fd, data, MIN(size, left), cursor->extent.start + cursor->offset);

    cursor->offset += MAX(got, 0);
    return got;
}

static int cursor_seek(void *context, off64_t *offset, int whence)
{
    Cursor *cursor = context;

    *offset += whence == SEEK_CUR ? cursor->offset : whence == SEEK_END ? cursor->extent.size : 0;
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

FILE *extent_open(Extent extent)
{
    Cursor *cursor = alloc_zeroed(sizeof(*cursor));
    FILE *stream = fopencookie(
        cursor, "r", (cookie_io_functions_t){ cursor_read, NULL, cursor_seek, cursor_close });

    if (!stream)
        abort();
    cursor->extent = extent;
    return stream;
}

Bytes extent_head(Extent extent, char *room, size_t size)
{
    AUTO(stream_close) FILE *stream = extent_open(extent);

    return (Bytes){ room, fread(room, 1, size, stream) };
}

off_t extent_unpacked_limit(Extent packed)
{
    return (off_t)SPARE_BYTES + MOST_GROWTH * packed.size;
}

Extent spool_begin(const Spool *spool)
{
    return (Extent){ spool->fd, spool->size, 0 };
}

int spool_append(Spool *spool, Extent *extent, Bytes bytes, Error *err)
{
    if (lseek(spool->fd, spool->size, SEEK_SET) < 0 || file_write_fd(spool->fd, bytes) < 0)
        return error_set(err, ERROR_DISK_FULL, "it needed more than its limit of disk");
    spool->size += (off_t)bytes.size;
    extent->size += (off_t)bytes.size;
    return 0;
}
