/*
 * Allocation that does not fail. Every size that a user controls is bounded before it gets here,
 * so a refusal means that the host itself is out of memory, and the process ends.
 */
#pragma once

#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))

void *alloc_zeroed(size_t size) NEVER_NULL;
void *alloc_resize(void *memory, size_t size) NEVER_NULL;
char *alloc_string(const char *text) NEVER_NULL;
char *alloc_optional(const char *text); /* the same, but NULL stays NULL */
char *alloc_substring(const char *text, size_t length) NEVER_NULL;
char *alloc_printf(const char *format, ...) __attribute__((format(printf, 1, 2))) NEVER_NULL;

/* Where Buffers get their bytes. A service puts base/spool.h in the place of the plain heap. */
typedef struct BlockAllocator {
    void *(*grow)(void *block, size_t used, size_t size);
    void (*free)(void *block);
    void *(*detach)(void *block, size_t used); /* gives one that free() takes */

    /* A hint that its first bytes are not needed soon. It may be given any address. */
    void (*page_out)(const void *block, size_t used);
} BlockAllocator;

extern const BlockAllocator *alloc_blocks;

/* So many bytes are worth that hint. */
enum { PAGE_OUT_BYTES = 4 << 20 };

/* Makes room in an array of `count` items for one more, which is zeroed. */
void *alloc_grow(void *items, size_t count, size_t item_size) NEVER_NULL;

/* Adds a zeroed item to an array that only this macro has grown, and points to it. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = alloc_grow(items, count, sizeof(*(items))), &(items)[(count)++])
