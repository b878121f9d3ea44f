/*
 * The short fragments of a run's secrets, in a hash table. A text is searched by looking up what
 * ends at each of its bytes, which takes no longer for many secrets than for one.
 */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

enum {
    MIN_FRAGMENT_BYTES = 4,
    MAX_FRAGMENT_BYTES = 12,
    FRAGMENT_FLAG_BITS = 3,
};

/* The last MAX_FRAGMENT_BYTES of a text. All zeroes is the start of one. */
typedef struct Window {
    uint64_t older;
    uint32_t newest;
} Window;

typedef struct Fragments {
    uint64_t seed;   /* so that no caller can choose values that collide */
    uint32_t *slots; /* a fingerprint and flags, or 0 */
    size_t slot_count;
    uint16_t *sizes; /* a bit for each size of fragment, by a hash of its last four bytes */
} Fragments;

enum { FRAGMENT_SIZE_BITS = 14 };

static inline void window_push(Window *window, unsigned char byte)
{
    window->older = window->older << 8 | window->newest >> 24;
    window->newest = window->newest << 8 | byte;
}

static inline uint16_t *fragments_sizes(const Fragments *fragments, Window window)
{
    return &fragments->sizes[window.newest * 0x9E3779B1U >> (32 - FRAGMENT_SIZE_BITS)];
}

/* No more than `max_count` may be added. */
void fragments_init(Fragments *fragments, size_t max_count);
void fragments_free(Fragments *fragments);

/* A fragment is the last `size` bytes of a window. Adding one again adds to its flags. */
void fragments_add(Fragments *fragments, Window window, size_t size, unsigned flags);

/* Its flags, or -1 if there is no such fragment. */
int fragments_find(const Fragments *fragments, Window window, size_t size);
