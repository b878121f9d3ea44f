#include "base/heap.h"

#include <malloc.h>

void heap_stay_compact(void)
{
    /* With an arena for each thread, a few lasting blocks pin pages in every one of them. */
    mallopt(M_ARENA_MAX, 1);
    /* Fresh pages cost more than filling them, so large blocks are kept until the next trim. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

void heap_trim(void)
{
    malloc_trim(0);
}
