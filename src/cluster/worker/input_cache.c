#include "cluster/worker/input_cache.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/lock.h"

enum {
    UNUSED_MS = 600000,
    LEAST_BYTES = 4096, /* that a file takes */
};

#define SPARE_BYTES MIB(256) /* for artifacts and scratch files */

typedef struct TenantCache TenantCache;

struct Cached {
    BlobRef blob;
    Id file;
    TenantCache *owner;
    unsigned pins;
    uint64_t used_ms;
    TAILQ_ENTRY(Cached) link;
};

struct TenantCache {
    char tenant[MAX_TENANT_BYTES + 1];
    uint64_t bytes;
    void *tree;
    TAILQ_HEAD(, Cached) unpinned; /* the one that was used last is last */
    TenantCache *next;
};

struct Cache {
    const FileSink *sink;
    const char *folder;
    uint64_t tenant_bytes;
    pthread_mutex_t mutex;
    TenantCache *tenant_caches;
};

Cache *cache_new(const FileSink *sink, const char *folder, uint64_t tenant_bytes)
{
    Cache *cache = alloc_zeroed(sizeof(*cache));

    *cache = (Cache){ sink, folder, tenant_bytes, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return cache;
}

static int compare(const void *a, const void *b)
{
    return strcmp(((const Cached *)a)->blob.sha256.text, ((const Cached *)b)->blob.sha256.text);
}

static TenantCache *tenant_cache_of(Cache *cache, const char *tenant)
{
    TenantCache **slot = &cache->tenant_caches;

    while (*slot && strcmp((*slot)->tenant, tenant) != 0)
        slot = &(*slot)->next;
    if (!*slot) {
        *slot = alloc_zeroed(sizeof(TenantCache));
        snprintf((*slot)->tenant, sizeof((*slot)->tenant), "%s", tenant);
        TAILQ_INIT(&(*slot)->unpinned);
    }
    return *slot;
}

static void evict(const Cache *cache, Cached *cached)
{
    TenantCache *owner = cached->owner;

    TAILQ_REMOVE(&owner->unpinned, cached, link);
    tdelete(cached, &owner->tree, compare);
    owner->bytes -= MAX(cached->blob.bytes, LEAST_BYTES);
    cache->sink->discard(cache->sink->context, &cached->file);
    free(cached);
}

static void trim(const Cache *cache, TenantCache *owner, uint64_t unused_ms)
{
    for (Cached *next, *oldest = TAILQ_FIRST(&owner->unpinned);
         oldest &&
         (owner->bytes > cache->tenant_bytes || clock_now_ms() - oldest->used_ms >= unused_ms);
         oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        evict(cache, oldest);
    }
}

static Cached *find_oldest(const Cache *cache)
{
    Cached *oldest = NULL;

    for (const TenantCache *one = cache->tenant_caches; one; one = one->next) {
        Cached *first = TAILQ_FIRST(&one->unpinned);
        oldest = first && (!oldest || first->used_ms < oldest->used_ms) ? first : oldest;
    }
    return oldest;
}

void cache_make_room(Cache *cache, uint64_t bytes)
{
    LOCK_GUARD(&cache->mutex);
    struct statvfs disk;

    for (Cached *oldest; (oldest = find_oldest(cache)) && statvfs(cache->folder, &disk) == 0 &&
                         disk.f_bavail * disk.f_frsize < bytes + SPARE_BYTES;)
        evict(cache, oldest);
}

static Cached *look_up(TenantCache *owner, const BlobRef *blob)
{
    Cached **found = tfind(&(Cached){ .blob = *blob }, &owner->tree, compare);

    return found ? *found : NULL;
}

static Cached *pin(Cached *cached)
{
    if (cached->pins++ == 0)
        TAILQ_REMOVE(&cached->owner->unpinned, cached, link);
    return cached;
}

Cached *cache_find(Cache *cache, const char *tenant, const BlobRef *blob)
{
    LOCK_GUARD(&cache->mutex);
    Cached *cached = look_up(tenant_cache_of(cache, tenant), blob);

    return cached && file_sink_has(cache->sink, &cached->file) ? pin(cached) : NULL;
}

Cached *cache_add(Cache *cache, const char *tenant, const BlobRef *blob, const Id *file)
{
    LOCK_GUARD(&cache->mutex);
    TenantCache *owner = tenant_cache_of(cache, tenant);
    Cached *cached = look_up(owner, blob);

    /* Another run has brought it meanwhile, or someone has removed its file. */
    if (cached) {
        bool is_whole = file_sink_has(cache->sink, &cached->file);

        cache->sink->discard(cache->sink->context, is_whole ? file : &cached->file);
        cached->file = is_whole ? cached->file : *file;
        return pin(cached);
    }
    cached = alloc_zeroed(sizeof(*cached));
    *cached = (Cached){ *blob, *file, owner, .pins = 1 };
    if (!tsearch(cached, &owner->tree, compare))
        abort();
    owner->bytes += MAX(blob->bytes, LEAST_BYTES);
    trim(cache, owner, UNUSED_MS);
    return cached;
}

void cache_unpin(Cache *cache, Cached *cached)
{
    LOCK_GUARD(&cache->mutex);

    if (--cached->pins)
        return;
    cached->used_ms = clock_now_ms();
    TAILQ_INSERT_TAIL(&cached->owner->unpinned, cached, link);
    trim(cache, cached->owner, UNUSED_MS);
}

char *cache_path(Cache *cache, const Cached *cached)
{
    LOCK_GUARD(&cache->mutex);

    return cache->sink->path(cache->sink->context, &cached->file);
}

static void expire(Cache *cache, uint64_t unused_ms)
{
    LOCK_GUARD(&cache->mutex);

    for (TenantCache **slot = &cache->tenant_caches; *slot;) {
        TenantCache *owner = *slot;

        trim(cache, owner, unused_ms);
        if (owner->tree) {
            slot = &owner->next;
        } else {
            *slot = owner->next;
            free(owner);
        }
    }
}

void cache_expire(Cache *cache)
{
    cache_make_room(cache, 0);
    expire(cache, UNUSED_MS);
}

uint64_t cache_bytes(Cache *cache)
{
    LOCK_GUARD(&cache->mutex);
    uint64_t bytes = 0;

    for (const TenantCache *one = cache->tenant_caches; one; one = one->next)
        bytes += one->bytes;
    return bytes;
}

void cache_free(Cache *cache)
{
    if (cache)
        expire(cache, 0);
    free(cache);
}
