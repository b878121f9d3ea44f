#include "base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_BYTES = 4 * 1024 * 1024 };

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
    char *block = checked(realloc(memory, size ? size : 1));

    /* Or most of the time for a large text would go on page faults. */
    if (size >= HUGE_BYTES) {
        size_t offset = (uintptr_t)block % (size_t)getpagesize();
        madvise(block - offset, size + offset, MADV_HUGEPAGE);
    }
    return block;
}

void *alloc_bytes(size_t size)
{
    return alloc_resize(NULL, size);
}

char *alloc_string(const char *text)
{
    return checked(strdup(text));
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

void alloc_stay_compact(void)
{
    /* With an arena for each thread, a few lasting blocks pin pages in every one of them. */
    mallopt(M_ARENA_MAX, 1);
    /* Unless it is set, this rises with each large block, and so does what no trim gives back. */
    mallopt(M_MMAP_THRESHOLD, 256 * 1024);
}

void alloc_give_back(void)
{
    malloc_trim(0);
}
