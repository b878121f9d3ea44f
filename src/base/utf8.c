#include "base/utf8.h"

#include <stdint.h>
#include <string.h>

typedef enum Form {
    FORM_WHOLE,
    FORM_CUT_SHORT,
    FORM_INVALID,
} Form;

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Measures the first character of non-empty `bytes`, or as much of one as is well-formed. */
static Form measure(Bytes bytes, size_t *ret_size)
{
    const unsigned char *data = (const unsigned char *)bytes.data;
    unsigned char lead = data[0];

    *ret_size = 1;
    if (lead < 0x80)
        return FORM_WHOLE;
    if (lead < 0xC2 || lead > 0xF4)
        return FORM_INVALID;

    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;

    for (; *ret_size < length; ++*ret_size, low = 0x80, high = 0xBF) {
        if (*ret_size == bytes.size)
            return FORM_CUT_SHORT;
        if (data[*ret_size] < low || data[*ret_size] > high)
            return FORM_INVALID;
    }
    return FORM_WHOLE;
}

static bool starts_with_ascii_word(const char *data, size_t size)
{
    uint64_t word;

    if (size < sizeof(word))
        return false;
    memcpy(&word, data, sizeof(word));
    return !(word & UINT64_C(0x8080808080808080));
}

static size_t valid_prefix(Bytes bytes)
{
    size_t at = 0;
    size_t size;

    while (at < bytes.size) {
        if (starts_with_ascii_word(bytes.data + at, bytes.size - at))
            at += sizeof(uint64_t);
        else if ((unsigned char)bytes.data[at] < 0x80)
            at++;
        else if (measure(bytes_skip(bytes, at), &size) == FORM_WHOLE)
            at += size;
        else
            break;
    }
    return at;
}

/* The size of the C0 or C1 control at the front of valid text, or 0. */
static size_t control_size(const char *text)
{
    const unsigned char *data = (const unsigned char *)text;

    if (data[0] < 0x20 || data[0] == 0x7F)
        return 1;
    return data[0] == 0xC2 && data[1] < 0xA0 ? 2 : 0;
}

bool utf8_is_valid(Bytes bytes)
{
    return valid_prefix(bytes) == bytes.size;
}

bool utf8_is_printable(Bytes bytes)
{
    if (!utf8_is_valid(bytes))
        return false;
    for (size_t i = 0; i < bytes.size; i++)
        if (control_size(bytes.data + i))
            return false;
    return true;
}

void utf8_append(Buffer *out, Bytes bytes)
{
    for (;;) {
        size_t size = valid_prefix(bytes);
        buffer_append(out, bytes_head(bytes, size));
        bytes = bytes_skip(bytes, size);
        if (bytes.size == 0)
            return;

        measure(bytes, &size);
        buffer_append(out, bytes_of("\xEF\xBF\xBD"));
        bytes = bytes_skip(bytes, size);
    }
}

char *utf8_printable(Bytes bytes)
{
    Buffer text = { 0 };

    utf8_append(&text, bytes);
    for (size_t i = 0; i < text.size; i++)
        for (size_t left = control_size(text.data + i); left > 0; left--)
            text.data[i + left - 1] = ' ';
    return buffer_take(&text);
}

Bytes utf8_head(Bytes bytes, size_t size)
{
    return size >= bytes.size ? bytes : utf8_complete(bytes_head(bytes, size));
}

Bytes utf8_tail(Bytes bytes, size_t size)
{
    if (size >= bytes.size)
        return bytes;

    Bytes tail = bytes_tail(bytes, size);
    for (int i = 0; i < 3 && tail.size && is_continuation(tail.data[0]); i++)
        tail = bytes_skip(tail, 1);
    return tail;
}

Bytes utf8_complete(Bytes bytes)
{
    size_t size;

    for (size_t back = 1; back <= 3 && back <= bytes.size; back++)
        if (measure(bytes_tail(bytes, back), &size) == FORM_CUT_SHORT)
            return bytes_head(bytes, bytes.size - back);
    return bytes;
}

Bytes utf8_first(Bytes bytes)
{
    size_t size;

    measure(bytes, &size);
    return bytes_head(bytes, size);
}

void utf8_copy_printable(char *array, size_t size, Bytes bytes)
{
    AUTO_FREE char *clean = utf8_printable(bytes);
    Bytes kept = utf8_head(bytes_of(clean), size - 1);

    memcpy(array, kept.data, kept.size);
    array[kept.size] = '\0';
}
