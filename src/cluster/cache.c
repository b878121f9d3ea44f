#include "cluster/cache.h"

#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/lock.h"

enum {
    UNUSED_MS = 600000,
    LEAST_BYTES = 4096, /* that a file takes */
};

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
    Store *store;
    uint64_t tenant_bytes;
    pthread_mutex_t mutex;
    Compartment *compartments;
};

Cache *cache_new(Store *store, uint64_t tenant_bytes)
{
    Cache *cache = alloc_zeroed(sizeof(*cache));

    *cache = (Cache){ store, tenant_bytes, .mutex = PTHREAD_MUTEX_INITIALIZER };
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

static void trim(const Cache *cache, Compartment *compartment, uint64_t unused_ms)
{
    Cached *next = TAILQ_FIRST(&compartment->unpinned);

    while (next && (compartment->bytes > cache->tenant_bytes ||
                    clock_now_ms() - next->used_ms >= unused_ms)) {
        AUTO_FREE Cached *oldest = next;

        next = TAILQ_NEXT(oldest, link);
        TAILQ_REMOVE(&compartment->unpinned, oldest, link);
        tdelete(oldest, &compartment->tree, compare);
        compartment->bytes -= MAX(oldest->parcel.bytes, LEAST_BYTES);
        store_discard_file(cache->store, &oldest->file);
    }
}

static Cached *pin(Compartment *compartment, const Parcel *parcel)
{
    Cached **found = tfind(&(Cached){ .parcel = *parcel }, &compartment->tree, compare);

    if (found && (*found)->pins++ == 0)
        TAILQ_REMOVE(&compartment->unpinned, *found, link);
    return found ? *found : NULL;
}

Cached *cache_find(Cache *cache, const char *tenant, const Parcel *parcel)
{
    LOCK_GUARD(&cache->mutex);

    return pin(compartment_of(cache, tenant), parcel);
}

Cached *cache_add(Cache *cache, const char *tenant, const Parcel *parcel, const Id *file)
{
    LOCK_GUARD(&cache->mutex);
    Compartment *compartment = compartment_of(cache, tenant);
    Cached *cached = pin(compartment, parcel);

    if (cached) {
        store_discard_file(cache->store, file);
        return cached;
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

const Id *cached_file(const Cached *cached)
{
    return &cached->file;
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
