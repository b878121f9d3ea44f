#include "check/helper/reader/byte_range.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"

/* Real tables shrink to a tenth or so, and a bomb to a thousandth. */
#define SPARE_BYTES MIB(64)
enum { MOST_GROWTH = 100 };

ByteRange byte_range_skip(ByteRange range, size_t size)
{
    return (ByteRange){ range.fd, range.start + (off_t)size, range.size - (off_t)size };
}

static ssize_t read_front(void *context, char *data, size_t size)
{
    ByteRange *rest = context;
    ssize_t got = pread(rest->fd, data, MIN(size, (size_t)MAX(0, rest->size)), rest->start);

    *rest = byte_range_skip(*rest, (size_t)MAX(got, 0));
    return got;
}

static int free_rest(void *rest)
{
    free(rest);
    return 0;
}

FILE *byte_range_open(ByteRange range)
{
    ByteRange *rest = alloc_zeroed(sizeof(*rest));
    FILE *stream =
        fopencookie(rest, "r", (cookie_io_functions_t){ .read = read_front, .close = free_rest });

    if (!stream)
        abort();
    *rest = range;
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
