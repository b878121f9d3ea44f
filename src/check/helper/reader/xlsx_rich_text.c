#include "check/helper/reader/xlsx_rich_text.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

void rich_text_start(RichText *rich, const char *element)
{
    rich->in_reading_aid |= strcmp(element, "rPh") == 0;
}

/* XML can't hold control characters, so a UTF-16 unit may stand as _x000D_. -1 if none does. */
static long take_escape(Bytes *text)
{
    char digits[5] = "";

    if (text->size < 7 || !bytes_starts_with(*text, "_x") || text->data[6] != '_')
        return -1;
    memcpy(digits, text->data + 2, 4);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        return -1;
    *text = bytes_skip(*text, 7);
    return strtol(digits, NULL, 16);
}

/* A break is a line feed, as in delimited text. */
static void append_escaped(Buffer *out, long unit, Bytes *rest)
{
    Bytes after = *rest;
    long low = unit >> 10 == 0xD800 >> 10 ? take_escape(&after) : -1;
    char encoded[MB_LEN_MAX];

    if (low >> 10 == 0xDC00 >> 10) {
        unit = 0x10000 + (unit % 1024 << 10) + low % 1024;
        *rest = after;
    }
    if (unit == 0 || (unit == '\r' && bytes_starts_with(*rest, "\n")))
        return;

    size_t size = wcrtomb(encoded, unit == '\r' ? L'\n' : (wchar_t)unit, &(mbstate_t){ 0 });
    buffer_append(out, size > MB_LEN_MAX ? bytes_of("\uFFFD") : (Bytes){ encoded, size });
}

void rich_text_end(RichText *rich, const char *element, Bytes text)
{
    if (strcmp(element, "rPh") == 0)
        rich->in_reading_aid = false;
    if (rich->in_reading_aid || strcmp(element, "t") != 0)
        return;

    for (const char *mark; (mark = memchr(text.data, '_', text.size));) {
        buffer_append(&rich->text, bytes_head(text, (size_t)(mark - text.data)));
        text = bytes_skip(text, (size_t)(mark - text.data));

        long unit = take_escape(&text);
        if (unit < 0)
            text = bytes_skip(text, 1);
        append_escaped(&rich->text, unit < 0 ? '_' : unit, &text);
    }
    buffer_append(&rich->text, text);
}
