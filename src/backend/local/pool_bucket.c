#include "backend/local/pool_bucket.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Somewhat more than each was seen to take. A sandbox's is mostly the kernel's own. */
#define SANDBOX_BYTES MIB(2)
#define FORK_BYTES MIB(2)
#define PREWARM_BYTES MIB(2)
#define NODE_BYTES MIB(14)
#define NODE_SHARED_BYTES MIB(48)
#define PYTHON_BYTES MIB(24)
#define LIBRARY_BYTES MIB(40)

enum {
    REVIEW_PERIOD_MS = 1500,
    IN_DEMAND_MS = 10000,
    LOADING_MS = 60000, /* for which a loading zygote is polled when no run waits for it */
    BYTES_PER_PAGE_TABLE_BYTE = 128,
    MAX_SIZED_BUCKETS = 16, /* callers may ask for any number of different memory limits */
};

void sandbox_list_add(SandboxList *list, Sandbox *sandbox)
{
    list->items = alloc_grow(list->items, list->count, sizeof(void *));
    list->items[list->count++] = sandbox;
}

Sandbox *sandbox_list_take(SandboxList *list, size_t index)
{
    Sandbox *sandbox = list->items[index];

    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof(void *));
    return sandbox;
}

static int library_count(WarmKey key)
{
    return __builtin_popcount(key.libraries);
}

static Footprint guess_zygote(WarmKey key)
{
    return (Footprint){ PYTHON_BYTES + LIBRARY_BYTES * (uint64_t)library_count(key), 0 };
}

uint64_t bucket_zygote_bytes(const PoolBucket *bucket)
{
    return bucket->zygote.resident_bytes + SANDBOX_BYTES;
}

static uint64_t zygote_bytes(const PoolBucket *bucket)
{
    return bucket->zygote_fd < 0 ? 0 : bucket_zygote_bytes(bucket);
}

bool bucket_is_loading(const PoolBucket *bucket)
{
    return bucket->zygote_fd >= 0 && !bucket->is_loaded;
}

static uint64_t own_bytes(const PoolBucket *bucket)
{
    if (bucket->key.warm_kind != WARM_ZYGOTE)
        return SANDBOX_BYTES + (bucket->key.warm_kind == WARM_NODE ? NODE_BYTES : 0);
    return SANDBOX_BYTES + FORK_BYTES + bucket->zygote.resident_bytes / BYTES_PER_PAGE_TABLE_BYTE;
}

static uint64_t shared_bytes(const PoolBucket *bucket)
{
    return bucket->key.warm_kind == WARM_NODE ? NODE_SHARED_BYTES : 0;
}

uint64_t bucket_spare_bytes(const PoolBucket *bucket)
{
    return own_bytes(bucket) + (bucket->spares.count ? 0 : shared_bytes(bucket));
}

uint64_t bucket_prewarm_bytes(const PoolBucket *bucket)
{
    return bucket->zygote.writable_bytes + bucket->zygote.writable_bytes / 8 + PREWARM_BYTES;
}

size_t bucket_count_prewarmed(const PoolBucket *bucket)
{
    size_t count = 0;

    while (count < bucket->spares.count &&
           bucket->spares.items[count]->readiness == READINESS_PREWARMED)
        count++;
    return count;
}

static uint64_t spares_bytes(const PoolBucket *bucket)
{
    uint64_t bytes = bucket->spares.count ? shared_bytes(bucket) : 0;

    for (size_t i = 0; i < bucket->spares.count; i++)
        bytes += own_bytes(bucket) + bucket->spares.items[i]->cgroup.precharged_bytes;
    return bytes;
}

uint64_t buckets_bytes(const PoolBuckets *buckets)
{
    uint64_t bytes = 0;

    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link))
        bytes += zygote_bytes(bucket) + spares_bytes(bucket);
    return bytes;
}

static void discard_spares(PoolBuckets *buckets, PoolBucket *bucket, size_t kept)
{
    while (bucket->spares.count > kept)
        sandbox_list_add(&buckets->used,
                         sandbox_list_take(&bucket->spares, bucket->spares.count - 1));
}

void buckets_clear(PoolBuckets *buckets, PoolBucket *bucket)
{
    discard_spares(buckets, bucket, 0);
    fd_close(&bucket->zygote_fd);
    bucket->serial = ++buckets->serials;
    bucket->is_loaded = bucket->is_wanted = false;
}

void buckets_remove(PoolBuckets *buckets, PoolBucket *bucket)
{
    buckets_clear(buckets, bucket);
    TAILQ_REMOVE(&buckets->list, bucket, link);
    free(bucket->spares.items);
    free(bucket);
}

static bool yields_spares(const PoolBucket *other, const PoolBucket *bucket, bool for_zygote)
{
    return other != bucket && (for_zygote || other->last_use_ms < bucket->last_use_ms);
}

/* One that is loading would live on, unseen, for the runs that wait for it. */
static bool yields_zygote(const PoolBucket *other, const PoolBucket *bucket, bool for_zygote)
{
    return other != bucket && other->is_loaded &&
           (for_zygote || other->last_use_ms + IN_DEMAND_MS < bucket->last_use_ms);
}

bool buckets_make_room(PoolBuckets *buckets, const PoolBucket *bucket, uint64_t bytes,
                       bool for_zygote)
{
    uint64_t budget = buckets->config->warm_bytes;
    uint64_t staying = bytes;
    PoolBucket *other;

    for (other = TAILQ_FIRST(&buckets->list); other; other = TAILQ_NEXT(other, link))
        staying += (yields_spares(other, bucket, for_zygote) ? 0 : spares_bytes(other)) +
                   (yields_zygote(other, bucket, for_zygote) ? 0 : zygote_bytes(other));
    if (staying > budget)
        return false;

    for (other = TAILQ_FIRST(&buckets->list); other; other = TAILQ_NEXT(other, link)) {
        while (other->spares.count && yields_spares(other, bucket, for_zygote) &&
               buckets_bytes(buckets) + bytes > budget) {
            discard_spares(buckets, other, other->spares.count - 1);
            other->is_wanted = false;
        }
    }
    for (other = TAILQ_FIRST(&buckets->list); other; other = TAILQ_NEXT(other, link))
        if (yields_zygote(other, bucket, for_zygote) && buckets_bytes(buckets) + bytes > budget)
            buckets_clear(buckets, other);
    return true;
}

static void make_room_for_sized_bucket(PoolBuckets *buckets)
{
    PoolBucket *stalest = NULL;
    size_t count = 0;

    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link))
        if (bucket->key.memory_bytes && count++ == 0)
            stalest = bucket;
    if (count >= MAX_SIZED_BUCKETS)
        buckets_remove(buckets, stalest);
}

static PoolBucket *add_bucket(PoolBuckets *buckets, const SandboxFactory *factory, WarmKey key)
{
    PoolBucket *bucket = alloc_zeroed(sizeof(*bucket));

    if (key.memory_bytes)
        make_room_for_sized_bucket(buckets);
    *bucket = (PoolBucket){ factory,
                            key,
                            ++buckets->serials,
                            .zygote_fd = -1,
                            .zygote = guess_zygote(key),
                            .target = buckets->config->spares,
                            .last_use_ms = clock_now_ms() };
    TAILQ_INSERT_TAIL(&buckets->list, bucket, link);
    return bucket;
}

PoolBucket *buckets_choose(PoolBuckets *buckets, const SandboxFactory *factory, WarmKey key)
{
    uint64_t zygotes_bytes = guess_zygote(key).resident_bytes;
    PoolBucket *covering = NULL;
    PoolBucket *own = NULL;

    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link)) {
        zygotes_bytes += zygote_bytes(bucket);
        if (bucket->factory != factory || bucket->key.warm_kind != key.warm_kind ||
            bucket->key.memory_bytes != key.memory_bytes ||
            strcmp(language_spec(bucket->key.language)->script,
                   language_spec(key.language)->script) != 0)
            continue;
        if (bucket->key.libraries == key.libraries && bucket->key.is_bare == key.is_bare)
            own = bucket;
        else if (key.libraries && !(key.libraries & ~bucket->key.libraries) &&
                 bucket->zygote_fd >= 0 &&
                 (!covering || library_count(bucket->key) < library_count(covering->key)))
            covering = bucket;
    }
    if (covering && !(own && own->zygote_fd >= 0) && zygotes_bytes > buckets->config->warm_bytes)
        return covering;
    return own ? own : add_bucket(buckets, factory, key);
}

PoolBucket *buckets_find(const PoolBuckets *buckets, uint64_t serial)
{
    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link))
        if (bucket->serial == serial)
            return bucket;
    return NULL;
}

/* With one more spare than the bucket has lost, this run would have found one. */
static void note_demand(PoolBuckets *buckets, PoolBucket *bucket)
{
    const RunConfig *config = buckets->config;

    bucket->last_use_ms = clock_now_ms();
    TAILQ_REMOVE(&buckets->list, bucket, link);
    TAILQ_INSERT_TAIL(&buckets->list, bucket, link);
    if (bucket->is_wanted && config->spares && !bucket_is_loading(bucket)) {
        size_t lost = bucket->target - MIN(bucket->target, bucket->spares.count);
        bucket->need = MAX(bucket->need, MIN(lost + 1, config->workers));
        bucket->target = MAX(bucket->target, bucket->need);
        if (bucket->spares.count == 0)
            buckets->last_miss_ms = bucket->last_use_ms;
    }
    bucket->is_wanted = true;
}

/* Spares pre-warm in order, so the oldest is the most ready, unless it is still at it. */
Sandbox *buckets_take_spare(PoolBuckets *buckets, PoolBucket *bucket)
{
    note_demand(buckets, bucket);
    for (size_t i = 0; i < bucket->spares.count;) {
        if (bucket->spares.items[i]->readiness == READINESS_PREWARMING) {
            i++;
            continue;
        }

        Sandbox *sandbox = sandbox_list_take(&bucket->spares, i);
        if (sandbox_is_alive(sandbox))
            return sandbox;
        sandbox_list_add(&buckets->used, sandbox);
    }
    return NULL;
}

uint64_t buckets_review(PoolBuckets *buckets)
{
    const RunConfig *config = buckets->config;
    uint64_t now_ms = clock_now_ms();
    uint64_t next_ms = NEVER_MS;
    bool is_due = now_ms >= buckets->review_ms;

    if (is_due)
        buckets->review_ms = now_ms + REVIEW_PERIOD_MS;
    for (PoolBucket *next, *bucket = TAILQ_FIRST(&buckets->list); bucket; bucket = next) {
        uint64_t end_ms = MAX(bucket->last_use_ms + config->warm_ms, bucket->broken_until_ms);
        bool expires = bucket->key.libraries || bucket->key.memory_bytes;

        next = TAILQ_NEXT(bucket, link);
        if (expires && now_ms >= end_ms) {
            buckets_remove(buckets, bucket);
            continue;
        }
        if (is_due) {
            bucket->target = MAX(config->spares, bucket->need);
            bucket->need = 0;
            discard_spares(buckets, bucket, bucket->target);
        }
        if (expires)
            next_ms = MIN(next_ms, end_ms);
        if (bucket->target > config->spares ||
            (bucket_is_loading(bucket) && now_ms < bucket->last_use_ms + LOADING_MS))
            next_ms = MIN(next_ms, buckets->review_ms);
    }
    return next_ms;
}
