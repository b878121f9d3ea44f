#include "base/alloc.h"
#include "base/quantity.h"
#include "sandbox/zygote/holes.h"
#include "sandbox/zygote/python.h"
#include "unit.h"

enum {
    POOL_HEADER = 48,
    SIZES = 32,
};

/* In place of Python's allocator: a pool for each size, in memory that nobody touches. */
static struct {
    size_t pool_bytes;
    size_t pools;
    size_t starts[SIZES];
    size_t used[SIZES];
    size_t freed_firsts; /* blocks that were freed, and had begun a pool */
} heap;

static char arena[MIB(40)];

void *PyMem_Malloc(size_t size)
{
    size_t kind = (size - 1) / 16;

    if (!heap.used[kind] || heap.used[kind] + size > heap.pool_bytes) {
        heap.starts[kind] = heap.pools++ * heap.pool_bytes;
        heap.used[kind] = POOL_HEADER;
    }
    heap.used[kind] += size;
    return arena + heap.starts[kind] + heap.used[kind] - size;
}

void PyMem_Free(void *block)
{
    heap.freed_firsts += (size_t)((char *)block - arena) % heap.pool_bytes == POOL_HEADER;
}

static void each_size_is_left_at_the_start_of_its_next_pool(void **state UNUSED)
{
    static const size_t pool_bytes[] = { KIB(4) /* before Python 3.10 */, KIB(16) };

    for (size_t i = 0; i < ARRAY_SIZE(pool_bytes); i++) {
        heap = (__typeof__(heap)){ .pool_bytes = pool_bytes[i] };
        holes_plug();
        assert_row(i, heap.pools == (size_t)2 * SIZES);
        assert_row(i, heap.freed_firsts == SIZES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_size_is_left_at_the_start_of_its_next_pool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
