#include "http/range.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/bytes.h"

/* One that is too large is as good as the largest. */
static bool read_position(Bytes text, uint64_t *ret_position)
{
    *ret_position = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            return false;
        *ret_position = MIN(*ret_position, UINT64_MAX / 16) * 10 + (uint64_t)(text.data[i] - '0');
    }
    return true;
}

Range range_parse(const char *header, uint64_t file_bytes)
{
    const Range whole = { RANGE_WHOLE, 0, file_bytes };
    Bytes last = bytes_trim(bytes_skip(bytes_of(header), strlen("bytes=")));
    uint64_t start;
    uint64_t end;

    if (!bytes_starts_with_any_case(bytes_of(header), "bytes=") || !bytes_contains(last, "-"))
        return whole;

    Bytes first = bytes_split(&last, '-');
    if (!read_position(first, &start) || !read_position(last, &end) ||
        first.size + last.size == 0 || (first.size && last.size && end < start))
        return whole;
    if (first.size == 0)
        start = file_bytes - MIN(end, file_bytes);
    if (start >= file_bytes)
        return (Range){ RANGE_UNSATISFIABLE, 0, 0 };
    if (first.size == 0 || last.size == 0 || end >= file_bytes)
        end = file_bytes - 1;
    return (Range){ RANGE_PART, start, end - start + 1 };
}
