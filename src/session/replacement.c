#include "session/replacement.h"

#include <string.h>

#include "base/quantity.h"

#define MAX_TEXT_BYTES MIB(2)

enum { MAX_OCCURRENCES = 10000 };

static size_t end_of_line(Bytes text, uint64_t line)
{
    Bytes rest = text;

    for (; line && rest.size; line--)
        bytes_split(&rest, '\n');
    return text.size - rest.size;
}

/* Where the part first begins from `start` on, or else the text's size. */
static size_t find(Bytes text, size_t start, Bytes part)
{
    Bytes rest = bytes_skip(text, start);
    const char *found = memmem(rest.data, rest.size, part.data, part.size);

    return found ? (size_t)(found - text.data) : text.size;
}

int replacement_apply(const Replacement *replacement, Buffer *text, Error *err)
{
    AUTO(buffer_free) Buffer changed = { 0 };
    Bytes old_text = replacement->old_text;
    Bytes whole = buffer_bytes(text);
    Bytes searched = replacement->last_line
                         ? bytes_head(whole, end_of_line(whole, replacement->last_line))
                         : whole;
    size_t start = replacement->first_line ? end_of_line(whole, replacement->first_line - 1) : 0;
    size_t at = find(searched, start, old_text);
    size_t copied = 0;

    if (!old_text.size)
        return error_set(err, ERROR_INVALID, "the text to replace is empty");
    if (at == searched.size)
        return error_set(err, ERROR_INVALID,
                         "the file does not have that text; blanks and line ends must match too");
    if (!replacement->may_repeat && find(searched, at + 1, old_text) < searched.size)
        return error_set(err, ERROR_INVALID,
                         "the file has that text more than once; give more of what is around it");

    for (int count = 0; at < searched.size; at = find(searched, copied, old_text)) {
        if (++count > MAX_OCCURRENCES)
            return error_set(err, ERROR_QUOTA, "the file has that text over 10,000 times");
        buffer_append(&changed, bytes_skip(bytes_head(whole, at), copied));
        if (changed.size + replacement->new_text.size > MAX_TEXT_BYTES)
            return error_set(err, ERROR_QUOTA, "the file would grow past 2 MiB");
        buffer_append(&changed, replacement->new_text);
        copied = at + old_text.size;
    }
    buffer_append(&changed, bytes_skip(whole, copied));
    buffer_free(text);
    *text = changed;
    changed = (Buffer){ 0 };
    return 0;
}
