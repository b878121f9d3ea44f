#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("cloche: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_zeroed(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *alloc_resize(void *memory, size_t size)
{
    return checked(realloc(memory, size ? size : 1));
}

static void *grow_on_heap(void *block, size_t used, size_t size)
{
    (void)used;
    return alloc_resize(block, size);
}

static void *detach_from_heap(void *block, size_t used)
{
    (void)used;
    return block;
}

static void stay_on_heap(const void *block, size_t used)
{
    (void)block;
    (void)used;
}

static const BlockAllocator heap = { grow_on_heap, free, detach_from_heap, stay_on_heap };
const BlockAllocator *alloc_blocks = &heap;

char *alloc_string(const char *text)
{
    return checked(strdup(text));
}

char *alloc_optional(const char *text)
{
    return text ? alloc_string(text) : NULL;
}

char *alloc_substring(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *alloc_printf(const char *format, ...)
{
    char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void *alloc_grow(void *items, size_t count, size_t item_size)
{
    /* The capacity is implied: it doubles whenever the count reaches a power of two. */
    if ((count & (count - 1)) == 0)
        items = checked(reallocarray(items, count ? 2 * count : 1, item_size));
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
