#include "egress/helper/secret_filter.h"

#include <ctype.h>
#include <nettle/base64.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "egress/percent.h"

enum {
    MAX_ESCAPE_BYTES = sizeof("\\u00XX") - 1,
    MIN_ENCODED_BYTES = 8,
};

static const char *const escapes[] = { "%", "\\u00", "\\x" };

/* Only the characters that the key alone decides, whatever stands around it. */
static void add_base64(StrList *secrets, const char *key, size_t bytes_before)
{
    AUTO_FREE char *plain = alloc_printf("%*s%s", (int)bytes_before, "", key);
    AUTO_FREE char *text = alloc_zeroed(BASE64_ENCODE_RAW_LENGTH(strlen(plain)) + 1);
    char *own = text + howmany(bytes_before * 8, 6);

    base64_encode_raw(text, strlen(plain), (const uint8_t *)plain);
    text[strlen(plain) * 8 / 6] = '\0';
    if (strlen(own) < MIN_ENCODED_BYTES)
        return;
    strlist_add(secrets, own);
    if (!strpbrk(own, "+/"))
        return;
    for (char *c = own; (c = strpbrk(c, "+/"));)
        *c = *c == '+' ? '-' : '_';
    strlist_add(secrets, own);
}

void secret_filter_add_keys(StrList *secrets, const StrList *keys)
{
    strlist_extend(secrets, keys);
    for (size_t i = 0; i < keys->count; i++)
        for (size_t bytes_before = 0; bytes_before < 3; bytes_before++)
            add_base64(secrets, keys->items[i], bytes_before);
}

/* The size of a spelling of `letter` at the front of `text`, or 0. */
static size_t match_letter(Bytes text, unsigned char letter, bool takes_escapes)
{
    if (text.size == 0)
        return 0;
    if (takes_escapes && (*text.data == '%' || *text.data == '\\')) {
        for (size_t i = 0; i < ARRAY_SIZE(escapes); i++)
            if (percent_read_escape(text, escapes[i]) == letter)
                return strlen(escapes[i]) + 2;
        if (*text.data == '\\' && text.size > 1 && text.data[1] == (char)letter && ispunct(letter))
            return 2;
    }
    return tolower((unsigned char)*text.data) == tolower(letter) ||
           (letter == ' ' && *text.data == '+');
}

static size_t match(Bytes text, const char *secret, bool takes_escapes)
{
    size_t size = 0;

    for (; *secret; secret++) {
        size_t more = match_letter((Bytes){ text.data + size, text.size - size },
                                   (unsigned char)*secret, takes_escapes);
        if (more == 0)
            return 0;
        size += more;
    }
    return size;
}

/* A secret may itself hold what reads as an escape, so each is tried both ways. */
static size_t match_longest(const StrList *secrets, Bytes text)
{
    size_t longest = 0;

    for (size_t i = 0; i < secrets->count; i++) {
        if (((*text.data ^ *secrets->items[i]) & 0x1F) && *text.data != '%' && *text.data != '\\' &&
            *text.data != '+')
            continue; /* which rules most places out quickly */

        size_t plain = match(text, secrets->items[i], false);
        size_t escaped = match(text, secrets->items[i], true);
        longest = MAX(longest, MAX(plain, escaped));
    }
    return longest;
}

/* Passes on all that begins before `end`. */
static void release(SecretFilter *filter, size_t end, Buffer *out)
{
    Bytes held = buffer_bytes(&filter->held);
    size_t from = 0;
    size_t at = 0;

    while (at < end) {
        size_t size = match_longest(filter->secrets, (Bytes){ held.data + at, held.size - at });
        if (size) {
            buffer_append(out, (Bytes){ held.data + from, at - from });
            buffer_append(out, bytes_of(SECRET_FILTER_PLACEHOLDER));
            from = at + size;
        }
        at += size ? size : 1;
    }
    buffer_append(out, (Bytes){ held.data + from, at - from });
    if (at)
        buffer_drop_front(&filter->held, at);
}

void secret_filter_feed(SecretFilter *filter, Bytes bytes, Buffer *out)
{
    size_t window = 0;

    for (size_t i = 0; i < filter->secrets->count; i++)
        window = MAX(window, strlen(filter->secrets->items[i]) * MAX_ESCAPE_BYTES);
    buffer_append(&filter->held, bytes);

    Bytes held = buffer_bytes(&filter->held);
    Bytes tail = bytes_tail(held, window);
    const char *line_end = memrchr(tail.data, '\n', tail.size);
    release(filter, (size_t)((line_end ? line_end + 1 : tail.data) - held.data), out);
}

void secret_filter_finish(SecretFilter *filter, Buffer *out)
{
    release(filter, filter->held.size, out);
}

void secret_filter_whole(const StrList *secrets, Bytes text, Buffer *out)
{
    AUTO(secret_filter_free) SecretFilter filter = { .secrets = secrets };

    buffer_append(&filter.held, text);
    secret_filter_finish(&filter, out);
}

void secret_filter_free(SecretFilter *filter)
{
    buffer_free(&filter->held);
}
