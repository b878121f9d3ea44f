#include "sandbox/zygote/holes.h"

#include <stdint.h>
#include <stdlib.h>

#include "sandbox/zygote/python.h"

/* The ways of CPython and glibc. With other allocators, this does little good and little harm. */
enum {
    SIZE_STEP = 16,
    LARGEST_IN_POOLS = 512,
    POOL_BYTES = 16384,
    STRAIGHT_IN_POOL = 4, /* before Python 3.10, a pool may have only 7 blocks */
    SMALLEST_CHUNK = 24,
    LARGEST_CACHED_CHUNK = 1032,
    LARGEST_PLUG = 65536, /* a larger one might be mapped by itself */
};

enum { MAX_BYTES_OF_A_SIZE = 1 << 20 };

/* Holes come in no order, and new memory comes block after block. */
typedef struct Trail {
    void *(*allocate)(size_t size);
    size_t size;
    void *last;
    intptr_t stride;
    size_t straight; /* how many blocks in a row have kept that stride */
} Trail;

static void take_block(Trail *trail)
{
    void *block = trail->allocate(trail->size);
    intptr_t stride = (intptr_t)block - (intptr_t)trail->last;

    trail->straight = stride > 0 && stride == trail->stride ? trail->straight + 1 : 0;
    trail->stride = stride;
    trail->last = block;
}

static Trail take_until_straight(void *(*allocate)(size_t), size_t size, size_t blocks)
{
    Trail trail = { .allocate = allocate, .size = size };

    for (size_t bytes = 0; trail.straight < blocks && bytes < MAX_BYTES_OF_A_SIZE; bytes += size)
        take_block(&trail);
    return trail;
}

/* Python writes to a pool's first page for every block, so it is best to begin a new pool. */
static void plug_pools(void)
{
    for (size_t size = SIZE_STEP; size <= LARGEST_IN_POOLS; size += SIZE_STEP) {
        Trail trail = take_until_straight(PyMem_Malloc, size, STRAIGHT_IN_POOL);

        while (trail.straight && trail.straight < POOL_BYTES / size)
            take_block(&trail);
        PyMem_Free(trail.last);
    }
}

/* Large plugs go first, since only their ends take memory. Each small size has its own cache. */
static void plug_chunks(void)
{
    for (size_t size = LARGEST_PLUG; size > LARGEST_CACHED_CHUNK; size /= 2)
        take_until_straight(malloc, size, 2);
    for (size_t size = LARGEST_CACHED_CHUNK; size >= SMALLEST_CHUNK; size -= SIZE_STEP)
        take_until_straight(malloc, size, 1);
    take_until_straight(malloc, SMALLEST_CHUNK, 64);
}

void holes_plug(void)
{
    plug_pools();
    plug_chunks();
}
