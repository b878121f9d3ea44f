#include "model/markdown_fence.h"

#include <string.h>

enum { MIN_FENCE_LENGTH = 3 };

static size_t leading_run(Bytes line, char mark)
{
    size_t length = 0;

    while (length < line.size && line.data[length] == mark)
        length++;
    return length;
}

/* Fences between the first line and the last are left alone: they may stand inside a string. */
Bytes fence_unwrap(Bytes code)
{
    Bytes rest = bytes_trim(code);
    Bytes opening = bytes_split(&rest, '\n');

    if (opening.size == 0 || (opening.data[0] != '`' && opening.data[0] != '~'))
        return code;

    char mark = opening.data[0];
    size_t length = leading_run(opening, mark);
    if (length < MIN_FENCE_LENGTH || memchr(opening.data + length, mark, opening.size - length))
        return code;

    const char *last_break = memrchr(rest.data, '\n', rest.size);
    Bytes inside = bytes_head(rest, last_break ? (size_t)(last_break - rest.data) + 1 : 0);
    Bytes closing = bytes_trim(bytes_skip(rest, inside.size));
    return closing.size >= length && leading_run(closing, mark) == closing.size ? inside : code;
}
