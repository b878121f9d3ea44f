#include "base/json_long_strings.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"

enum {
    LONG_BYTES = 4096,
    UNIT_ESCAPE_BYTES = 6,
    HIGH_SURROGATES = 0xD800,
    LOW_SURROGATES = 0xDC00,
    SURROGATE_BITS = 10,
};

Bytes json_literal_at(Bytes text)
{
    for (const char *quote = text.data;
         (quote = memchr(quote, '"', text.size - (size_t)(quote - text.data))); quote++) {
        const char *slashes = quote;
        while (slashes > text.data && slashes[-1] == '\\')
            slashes--;
        if ((quote - slashes) % 2 == 0)
            return bytes_head(text, (size_t)(quote - text.data));
    }
    return text;
}

/* Takes a \uXXXX off the front, or returns -1. */
static long take_unit(Bytes *rest)
{
    long unit = 0;

    if (rest->size < UNIT_ESCAPE_BYTES || rest->data[0] != '\\' || rest->data[1] != 'u')
        return -1;
    for (int i = 2; i < UNIT_ESCAPE_BYTES; i++) {
        int digit = tolower((unsigned char)rest->data[i]);
        if (!isxdigit(digit))
            return -1;
        unit = unit * 16 + (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    *rest = bytes_skip(*rest, UNIT_ESCAPE_BYTES);
    return unit;
}

static long take_escape(Bytes *rest)
{
    static const char meanings[256] = { ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t' };
    long code = rest->size > 1 ? meanings[(unsigned char)rest->data[1]] : 0;

    if (code) {
        *rest = (Bytes){ rest->data + 2, rest->size - 2 };
        return code;
    }

    code = take_unit(rest);
    if (code < HIGH_SURROGATES || code >= LOW_SURROGATES + (1 << SURROGATE_BITS))
        return code;

    long low = take_unit(rest) - LOW_SURROGATES;
    if (code >= LOW_SURROGATES || low < 0 || low >> SURROGATE_BITS)
        return -1;
    return 0x10000 + ((code - HIGH_SURROGATES) << SURROGATE_BITS) + low;
}

static char *put_character(char *out, long code)
{
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

    *out++ = (char)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return out;
}

static bool unescape(Bytes rest, Buffer *text)
{
    char *start = buffer_reserve(text, rest.size);
    char *out = start;

    if (!utf8_is_valid(rest))
        return false;
    while (rest.size) {
        if ((unsigned char)*rest.data < ' ')
            return false;
        if (*rest.data != '\\') {
            *out++ = *rest.data++;
            rest.size--;
            continue;
        }

        long code = take_escape(&rest);
        if (code < 0)
            return false;
        out = put_character(out, code);
    }
    buffer_commit(text, (size_t)(out - start));
    return true;
}

static bool is_value(Bytes after)
{
    while (after.size && isspace((unsigned char)*after.data))
        after = bytes_skip(after, 1);
    return after.size && *after.data != ':';
}

LongStrings long_strings_lift(Bytes text)
{
    LongStrings strings = { 0 };
    const char *copied = text.data;

    for (Bytes rest = text; text.size >= LONG_BYTES && bytes_seek(&rest, "\"");) {
        Bytes literal = json_literal_at(rest);
        Buffer value = { 0 };

        rest = bytes_skip(rest, literal.size + 1);
        if (literal.size < LONG_BYTES || !is_value(rest) || !unescape(literal, &value)) {
            buffer_free(&value);
            continue;
        }
        if (strings.count == 0)
            strings.mark = id_new();
        buffer_append(&strings.rest, (Bytes){ copied, (size_t)(literal.data - copied) });
        buffer_printf(&strings.rest, "%s%zu", strings.mark.text, strings.count);
        *ARRAY_PUSH(strings.items, strings.count) = value;
        copied = literal.data + literal.size;
    }
    if (strings.count)
        buffer_append(&strings.rest, bytes_skip(text, (size_t)(copied - text.data)));
    return strings;
}

void long_strings_restore(const LongStrings *strings, json_t *value)
{
    const char *text = json_string_value(value);
    size_t mark_size = strlen(strings->mark.text);

    if (strings->count == 0)
        return;
    if (text && strncmp(text, strings->mark.text, mark_size) == 0) {
        const Buffer *lifted = &strings->items[strtoul(text + mark_size, NULL, 10)];
        json_string_setn_nocheck(value, lifted->data, lifted->size);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        long_strings_restore(strings, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        long_strings_restore(strings, json_object_iter_value(at));
}

void long_strings_free(LongStrings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        buffer_free(&strings->items[i]);
    free(strings->items);
    buffer_free(&strings->rest);
}
