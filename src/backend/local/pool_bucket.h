/*
 * What is kept warm: for each warm key in use in each environment, a zygote if it needs one, and
 * spare sandboxes. This is the bookkeeping of their demand and their memory; backend/local/pool.h
 * does the building, and holds a lock around all of it.
 */
#pragma once

#include <sys/queue.h>

#include "backend/local/warm_key.h"

#define NEVER_MS UINT64_MAX

/* One environment, as far as it takes to build its sandboxes. */
typedef struct SandboxFactory {
    Launcher *launcher;
    const CommandBuilder *builder;
} SandboxFactory;

typedef struct SandboxList {
    Sandbox **items;
    size_t count;
} SandboxList;

typedef struct PoolBucket {
    const SandboxFactory *factory;
    WarmKey key;
    uint64_t serial; /* changes with the zygote, so that a late result of the old one is ignored */
    int zygote_fd;
    bool is_loaded;
    Footprint zygote;   /* a guess, until it is loaded */
    SandboxList spares; /* the oldest first */

    bool is_wanted; /* false after a failure or a displacement, until a run asks again */
    size_t target;
    size_t need; /* the most spares that runs have called for since the last review */
    uint64_t last_use_ms;
    uint64_t broken_until_ms;
    TAILQ_ENTRY(PoolBucket) link;
} PoolBucket;

typedef struct PoolBuckets {
    const RunConfig *config;
    TAILQ_HEAD(, PoolBucket) list; /* the one that was unused for longest first */
    SandboxList used;              /* to be taken down */
    uint64_t serials;
    uint64_t review_ms;
    uint64_t last_miss_ms; /* when a run last came before its spare was built */
} PoolBuckets;

void sandbox_list_add(SandboxList *list, Sandbox *sandbox);
Sandbox *sandbox_list_take(SandboxList *list, size_t index);

/* The key's own bucket; or, if its zygote would displace another, the smallest that covers it. */
PoolBucket *buckets_choose(PoolBuckets *buckets, const SandboxFactory *factory, WarmKey key);
PoolBucket *buckets_find(const PoolBuckets *buckets, uint64_t serial);

/* Counts as demand. Gives the spare that is the most ready, or NULL. */
Sandbox *buckets_take_spare(PoolBuckets *buckets, PoolBucket *bucket);

/* Ends its zygote and its spares. */
void buckets_clear(PoolBuckets *buckets, PoolBucket *bucket);
void buckets_remove(PoolBuckets *buckets, PoolBucket *bucket);

/* Lets go of what demand no longer calls for. Returns when to look again, or NEVER_MS. */
uint64_t buckets_review(PoolBuckets *buckets);

uint64_t buckets_bytes(const PoolBuckets *buckets);

bool bucket_is_loading(const PoolBucket *bucket);

/* What its zygote would add to those bytes, what one more spare would, and what its pre-warming. */
uint64_t bucket_zygote_bytes(const PoolBucket *bucket);
uint64_t bucket_spare_bytes(const PoolBucket *bucket);
uint64_t bucket_prewarm_bytes(const PoolBucket *bucket);

/* Those come first among its spares. */
size_t bucket_count_prewarmed(const PoolBucket *bucket);

/*
 * Returns whether `bytes` more for `bucket` can fit in the budget, and if so displaces as much as
 * it takes: spares before zygotes, and the stalest first. For a zygote, anything may go. For a
 * spare, only the spares of staler buckets may, and the zygotes that are no longer in demand.
 */
bool buckets_make_room(PoolBuckets *buckets, const PoolBucket *bucket, uint64_t bytes,
                       bool for_zygote);
