#include "cluster/worker/input_cache.h"

#include <search.h>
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

typedef struct Compartment Compartment;

struct Cached {
    Parcel parcel;
    Id file;
    Compartment *compartment;
    unsigned pins;
    uint64_t used_ms;
    TAILQ_ENTRY(Cached) link;
};

struct Compartment {
    char tenant[MAX_TENANT_BYTES + 1];
    uint64_t bytes;
    void *tree;
    TAILQ_HEAD(, Cached) unpinned; /* the one that was used last is last */
    Compartment *next;
};

struct Cache {
    const FileSink *sink;
    const char *folder;
    uint64_t tenant_bytes;
    pthread_mutex_t mutex;
    Compartment *compartments;
};

Cache *cache_new(const FileSink *sink, const char *folder, uint64_t tenant_bytes)
{
    Cache *cache = alloc_zeroed(sizeof(*cache));

    *cache = (Cache){ sink, folder, tenant_bytes, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return cache;
}

static int compare(const void *a, const void *b)
{
    return strcmp(((const Cached *)a)->parcel.sha256.text, ((const Cached *)b)->parcel.sha256.text);
}

static Compartment *compartment_of(Cache *cache, const char *tenant)
{
    Compartment **place = &cache->compartments;

    while (*place && strcmp((*place)->tenant, tenant) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(sizeof(Compartment));
        snprintf((*place)->tenant, sizeof((*place)->tenant), "%s", tenant);
        TAILQ_INIT(&(*place)->unpinned);
    }
    return *place;
}

static void evict(const Cache *cache, Cached *cached)
{
    Compartment *compartment = cached->compartment;

    TAILQ_REMOVE(&compartment->unpinned, cached, link);
    tdelete(cached, &compartment->tree, compare);
    compartment->bytes -= MAX(cached->parcel.bytes, LEAST_BYTES);
    cache->sink->discard(cache->sink->context, &cached->file);
    free(cached);
}

static void trim(const Cache *cache, Compartment *compartment, uint64_t unused_ms)
{
    for (Cached *next, *oldest = TAILQ_FIRST(&compartment->unpinned);
         oldest && (compartment->bytes > cache->tenant_bytes ||
                    clock_now_ms() - oldest->used_ms >= unused_ms);
         oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        evict(cache, oldest);
    }
}

static Cached *find_oldest(const Cache *cache)
{
    Cached *oldest = NULL;

    for (const Compartment *one = cache->compartments; one; one = one->next) {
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

static Cached *look_up(Compartment *compartment, const Parcel *parcel)
{
    Cached **found = tfind(&(Cached){ .parcel = *parcel }, &compartment->tree, compare);

    return found ? *found : NULL;
}

static Cached *pin(Cached *cached)
{
    if (cached->pins++ == 0)
        TAILQ_REMOVE(&cached->compartment->unpinned, cached, link);
    return cached;
}

Cached *cache_find(Cache *cache, const char *tenant, const Parcel *parcel)
{
    LOCK_GUARD(&cache->mutex);
    Cached *cached = look_up(compartment_of(cache, tenant), parcel);

    return cached && file_sink_has(cache->sink, &cached->file) ? pin(cached) : NULL;
}

Cached *cache_add(Cache *cache, const char *tenant, const Parcel *parcel, const Id *file)
{
    LOCK_GUARD(&cache->mutex);
    Compartment *compartment = compartment_of(cache, tenant);
    Cached *cached = look_up(compartment, parcel);

    /* Another run has brought it meanwhile, or someone has removed its file. */
    if (cached) {
        bool is_whole = file_sink_has(cache->sink, &cached->file);

        cache->sink->discard(cache->sink->context, is_whole ? file : &cached->file);
        cached->file = is_whole ? cached->file : *file;
        return pin(cached);
    }
    cached = alloc_zeroed(sizeof(*cached));
    *cached = (Cached){ *parcel, *file, compartment, .pins = 1 };
    if (!tsearch(cached, &compartment->tree, compare))
        abort();
    compartment->bytes += MAX(parcel->bytes, LEAST_BYTES);
    trim(cache, compartment, UNUSED_MS);
    return cached;
}

void cache_unpin(Cache *cache, Cached *cached)
{
    LOCK_GUARD(&cache->mutex);

    if (--cached->pins)
        return;
    cached->used_ms = clock_now_ms();
    TAILQ_INSERT_TAIL(&cached->compartment->unpinned, cached, link);
    trim(cache, cached->compartment, UNUSED_MS);
}

char *cache_path(Cache *cache, const Cached *cached)
{
    LOCK_GUARD(&cache->mutex);

    return cache->sink->path(cache->sink->context, &cached->file);
}

static void expire(Cache *cache, uint64_t unused_ms)
{
    LOCK_GUARD(&cache->mutex);

    for (Compartment **place = &cache->compartments; *place;) {
        Compartment *compartment = *place;

        trim(cache, compartment, unused_ms);
        if (compartment->tree) {
            place = &compartment->next;
        } else {
            *place = compartment->next;
            free(compartment);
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

    for (const Compartment *one = cache->compartments; one; one = one->next)
        bytes += one->bytes;
    return bytes;
}

void cache_free(Cache *cache)
{
    if (cache)
        expire(cache, 0);
    free(cache);
}
