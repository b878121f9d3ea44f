#include "base/bytes.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

Bytes bytes_of(const char *text)
{
    return text ? (Bytes){ text, strlen(text) } : (Bytes){ "", 0 };
}

Bytes bytes_head(Bytes bytes, size_t size)
{
    return (Bytes){ bytes.data, MIN(size, bytes.size) };
}

Bytes bytes_tail(Bytes bytes, size_t size)
{
    return bytes_skip(bytes, bytes.size - MIN(size, bytes.size));
}

Bytes bytes_skip(Bytes bytes, size_t size)
{
    size = MIN(size, bytes.size);
    return (Bytes){ bytes.data + size, bytes.size - size };
}

Bytes bytes_trim(Bytes bytes)
{
    while (bytes.size && isspace((unsigned char)bytes.data[0]))
        bytes = bytes_skip(bytes, 1);
    while (bytes.size && isspace((unsigned char)bytes.data[bytes.size - 1]))
        bytes.size--;
    return bytes;
}

bool bytes_same(Bytes a, Bytes b)
{
    return a.size == b.size && bytes_compare(a, b) == 0;
}

int bytes_compare(Bytes a, Bytes b)
{
    int order = a.size && b.size ? memcmp(a.data, b.data, MIN(a.size, b.size)) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool bytes_equal(Bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && bytes_starts_with(bytes, text);
}

bool bytes_equal_any(Bytes bytes, const char *const *texts)
{
    while (*texts && !bytes_equal(bytes, *texts))
        texts++;
    return *texts != NULL;
}

bool bytes_starts_with(Bytes bytes, const char *prefix)
{
    size_t size = strlen(prefix);

    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

bool bytes_starts_with_any_case(Bytes bytes, const char *prefix)
{
    size_t size = strlen(prefix);

    return bytes.size >= size && strncasecmp(bytes.data, prefix, size) == 0;
}

bool bytes_ends_with(Bytes bytes, const char *suffix)
{
    return bytes_equal(bytes_tail(bytes, strlen(suffix)), suffix);
}

bool bytes_contains(Bytes bytes, const char *needle)
{
    return bytes_seek(&bytes, needle);
}

bool bytes_contains_any(Bytes bytes, const char *const *needles)
{
    for (; *needles; needles++)
        if (bytes_contains(bytes, *needles))
            return true;
    return false;
}

size_t bytes_leading_digits(Bytes bytes)
{
    size_t count = 0;

    while (count < bytes.size && bytes.data[count] >= '0' && bytes.data[count] <= '9')
        count++;
    return count;
}

char *bytes_to_string(Bytes bytes)
{
    return alloc_substring(bytes.data, bytes.size);
}

bool bytes_seek(Bytes *rest, const char *needle)
{
    size_t size = strlen(needle);
    const char *found = rest->data ? memmem(rest->data, rest->size, needle, size) : NULL;

    if (found)
        *rest = bytes_skip(*rest, (size_t)(found - rest->data) + size);
    return found != NULL;
}

Bytes bytes_split(Bytes *rest, char separator)
{
    const char *found = memchr(rest->data, separator, rest->size);
    Bytes field = bytes_head(*rest, found ? (size_t)(found - rest->data) : rest->size);

    *rest = bytes_skip(*rest, field.size + 1);
    return field;
}

char *buffer_reserve(Buffer *buffer, size_t size)
{
    size_t needed = buffer->size + size + 1;

    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = MAX(needed, 2 * buffer->capacity);
        buffer->data = alloc_blocks->grow(buffer->data, buffer->size, buffer->capacity);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_commit(Buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';

    /* One that is filled all at once is a copy, which may be gone before it could be written. */
    if (size < PAGE_OUT_BYTES && buffer->size % PAGE_OUT_BYTES < size)
        alloc_blocks->page_out(buffer->data, buffer->size);
}

void buffer_append(Buffer *buffer, Bytes bytes)
{
    char *room = buffer_reserve(buffer, bytes.size);

    if (bytes.size)
        memcpy(room, bytes.data, bytes.size);
    buffer_commit(buffer, bytes.size);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0)
        return;

    va_start(args, format);
    vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, args);
    va_end(args);
    buffer_commit(buffer, (size_t)length);
}

void buffer_drop_front(Buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){ buffer->data ? buffer->data : "", buffer->size };
}

void buffer_free(Buffer *buffer)
{
    alloc_blocks->free(buffer->data);
    *buffer = (Buffer){ 0 };
}

size_t buffer_copy_out(const Buffer *buffer, size_t *offset, char *out, size_t room)
{
    Bytes part = bytes_head(bytes_skip(buffer_bytes(buffer), *offset), room);

    memcpy(out, part.data, part.size);
    *offset += part.size;
    return part.size;
}

char *buffer_take(Buffer *buffer)
{
    char *text =
        buffer->data ? alloc_blocks->detach(buffer->data, buffer->size + 1) : alloc_string("");

    *buffer = (Buffer){ 0 };
    return text;
}
