/*
 * The pool's state and its building of sandboxes and zygotes, for pool.c and pool_refill.c alike.
 */
#pragma once

#include <pthread.h>

#include "backend/local/pool_bucket.h"

typedef struct Pool {
    pthread_t keeper;
    int alarm_fd; /* a timer that wakes the keeper; -1 if there is none */

    pthread_mutex_t mutex;
    pthread_cond_t has_built;
    Shelves shelves;
    const Supplier *building_for; /* the keeper, just now */
    uint64_t alarm_us;
    uint64_t quiet_us; /* until then, a reply is probably on its way */
    uint64_t rehearsal_deadline_ms;
    bool stopping;
} Pool;

/* What it takes to build for a shelf without holding the lock. */
typedef struct Order {
    const Supplier *supplier;
    Recipe recipe;
    uint64_t serial;
    int zygote_fd;
} Order;

void order_free(Order *order);
int order_build(const Order *order, const Limits *limits, Sandbox **ret_sandbox, Error *err);

/* The rest is called with the lock held. */

Order order_for(const Shelf *shelf);

void pool_start_zygote(Pool *pool, Shelf *shelf);

/* Its runs then do without that zygote for a while, and the operator is told why. */
void pool_mark_broken(Pool *pool, Shelf *shelf, const char *why);

/* Only then is the size of its zygote known. */
void pool_see_if_loaded(Pool *pool, Shelf *shelf);

/* Wakes the keeper at that time on the monotonic clock, unless it is to wake sooner. */
void pool_wake(Pool *pool, uint64_t when_us);
