/* What pool.c, which serves runs, shares with keeper.c, which works between them. */
#pragma once

#include <pthread.h>

#include "run/pool.h"

struct Pool {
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
};

/* What it takes to build for a shelf without holding the lock. */
typedef struct Order {
    const Supplier *supplier;
    Recipe recipe;
    uint64_t serial;
    int zygote_fd;
} Order;

void order_free(Order *order);
int order_build(const Order *order, const Limits *limits, Sandbox **ret_sandbox, Error *err);

int keeper_start(Pool *pool, Error *err);
void keeper_stop(Pool *pool);

/* The rest is called with the lock held. */

Order order_for(const Shelf *shelf);

/* Only then is the size of its zygote known. */
void pool_see_if_loaded(Pool *pool, Shelf *shelf);

/* At that time on the monotonic clock, unless it is to wake sooner. */
void keeper_wake(Pool *pool, uint64_t when_us);
