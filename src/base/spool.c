#include "base/spool.h"

#include <fcntl.h>
#include <jansson.h>
#include <linux/magic.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/lock.h"
#include "base/quantity.h"

/* Left on the disk for records. */
#define RESERVED_DISK_BYTES MIB(64)

typedef struct Mapping {
    char *data;
    size_t size;
    int fd;
    LIST_ENTRY(Mapping) link;
} Mapping;

/* An allocator belongs to the whole process. */
static struct {
    const char *folder;
    size_t page_bytes;
    int64_t allowance_bytes;
    atomic_int_fast64_t heap_bytes;
    atomic_int_fast64_t promised_bytes;
    pthread_mutex_t mutex;
    LIST_HEAD(, Mapping) mappings;
} spool = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static Mapping *find_mapping(const void *block)
{
    if (!block || (uintptr_t)block % spool.page_bytes)
        return NULL;

    LOCK_GUARD(&spool.mutex);
    Mapping *mapping = LIST_FIRST(&spool.mappings);
    while (mapping && mapping->data != block)
        mapping = LIST_NEXT(mapping, link);
    return mapping;
}

static int64_t counted_bytes(void *heap_block)
{
    size_t size = malloc_usable_size(heap_block);

    return size < SPOOL_BLOCK_BYTES ? 0 : (int64_t)size;
}

/* A page that found no block on the disk would be a SIGBUS, so all are allocated beforehand. */
static bool extend_file(int fd, size_t from, size_t to)
{
    struct statfs disk;

    return fstatfs(fd, &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
           disk.f_bavail * (uint64_t)disk.f_bsize >= to - from + RESERVED_DISK_BYTES &&
           posix_fallocate(fd, (off_t)from, (off_t)(to - from)) == 0;
}

static char *map_new(size_t size)
{
    AUTO_CLOSE int fd = file_create_nameless(spool.folder);
    char *data = fd >= 0 && extend_file(fd, 0, size)
                     ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                     : MAP_FAILED;

    if (data == MAP_FAILED)
        return NULL;

    Mapping *mapping = alloc_zeroed(sizeof(*mapping));
    *mapping = (Mapping){ data, size, .fd = TAKE_FD(fd) };
    LOCK_GUARD(&spool.mutex);
    LIST_INSERT_HEAD(&spool.mappings, mapping, link);
    return data;
}

/* Under the lock, or another block could get the old address while the list still has it. */
static bool map_more(Mapping *mapping, size_t size)
{
    if (!extend_file(mapping->fd, mapping->size, size))
        return false;

    LOCK_GUARD(&spool.mutex);
    char *data = mremap(mapping->data, mapping->size, size, MREMAP_MAYMOVE);
    if (data == MAP_FAILED)
        return false;
    mapping->data = data;
    mapping->size = size;
    return true;
}

static void spool_free(void *block)
{
    AUTO_FREE Mapping *mapping = find_mapping(block);

    if (!mapping) {
        int64_t bytes = counted_bytes(block);
        if (bytes)
            spool.heap_bytes -= bytes;
        free(block);
        return;
    }
    pthread_mutex_lock(&spool.mutex);
    LIST_REMOVE(mapping, link);
    pthread_mutex_unlock(&spool.mutex);
    munmap(mapping->data, mapping->size);
    close(mapping->fd);
}

static void *resize_on_heap(void *block, size_t size)
{
    int64_t before = counted_bytes(block);

    block = alloc_resize(block, size);
    if (before || counted_bytes(block))
        spool.heap_bytes += counted_bytes(block) - before;
    return block;
}

static void *move(void *block, size_t used, void *to)
{
    if (used)
        memcpy(to, block, used);
    spool_free(block);
    return to;
}

static void *spool_grow(void *block, size_t used, size_t size)
{
    Mapping *mapping = find_mapping(block);

    if (mapping)
        return map_more(mapping, size) ? mapping->data
                                       : move(block, used, resize_on_heap(NULL, size));
    if (size < SPOOL_BLOCK_BYTES)
        return resize_on_heap(block, size);

    /* Promised first, or several threads would each count on the same room. */
    int64_t more_bytes = (int64_t)size - counted_bytes(block);
    int64_t promised_bytes = atomic_fetch_add(&spool.promised_bytes, more_bytes) + more_bytes;
    void *grown = promised_bytes + spool.heap_bytes <= spool.allowance_bytes
                      ? resize_on_heap(block, size)
                      : NULL;
    spool.promised_bytes -= more_bytes;
    if (grown)
        return grown;

    void *mapped = map_new(size);
    return mapped ? move(block, used, mapped) : resize_on_heap(block, size);
}

static void *spool_detach(void *block, size_t used)
{
    if (!find_mapping(block)) {
        spool.heap_bytes -= counted_bytes(block);
        return block;
    }
    return move(block, used, alloc_resize(NULL, used));
}

/* The kernel can't take a page back while it is dirty, and a cgroup may not wait for that. */
static void spool_page_out(const void *block, size_t used)
{
    const Mapping *mapping = find_mapping(block);
    size_t size = used - used % spool.page_bytes;

    if (mapping && size && madvise(mapping->data, size, MADV_DONTNEED) == 0)
        sync_file_range(mapping->fd, 0, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

static void *allocate_for_json(size_t size)
{
    return spool_grow(NULL, 0, size);
}

void spool_start(const char *folder, uint64_t heap_bytes)
{
    static const BlockAllocator allocator = { spool_grow, spool_free, spool_detach,
                                              spool_page_out };

    spool.folder = folder;
    spool.page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    spool.allowance_bytes = (int64_t)heap_bytes;
    alloc_blocks = &allocator;
    json_set_alloc_funcs(allocate_for_json, spool_free);
}

uint64_t spool_overflow_bytes(void)
{
    int64_t overflow = spool.heap_bytes - spool.allowance_bytes;

    return (uint64_t)MAX(overflow, 0);
}
