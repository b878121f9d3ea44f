#include "http/body_budget.h"

#include <string.h>
#include <sys/param.h>

#include "base/lock.h"
#include "base/quantity.h"
#include "base/spool.h"

#define MAX_RECEIVED_BYTES GIB(2)

enum {
    COPIES = 3, /* its text, its JSON values and the request that is made of them */
    BYTES_PER_VALUE = 200,
};

void body_budget_init(BodyBudget *budget, uint64_t memory_bytes, TenantCounter count_tenants,
                      const void *context)
{
    *budget = (BodyBudget){ memory_bytes,
                            count_tenants,
                            context,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .has_room = PTHREAD_COND_INITIALIZER,
                            .record_mutex = PTHREAD_MUTEX_INITIALIZER };
}

/*
 * With the lock held. One that is alone has room, however large it is. While there are several
 * tenants, each leaves a quarter to the others.
 */
static bool has_room(BodyClaim *claim, BodyPool pool, uint64_t capacity)
{
    BodyBudget *budget = claim->budget;
    uint64_t all = 0;
    uint64_t tenants = 0;

    if (!claim->is_listed)
        LIST_INSERT_HEAD(&budget->claims, claim, link);
    claim->is_listed = true;
    for (const BodyClaim *one = LIST_FIRST(&budget->claims); one; one = LIST_NEXT(one, link)) {
        all += one->bytes[pool];
        tenants += strcmp(one->tenant, claim->tenant) == 0 ? one->bytes[pool] : 0;
    }
    return all == claim->bytes[pool] ||
           (all <= capacity &&
            (tenants <= capacity / 4 * 3 || budget->count_tenants(budget->context) <= 1));
}

bool body_claim_receive(BodyClaim *claim, uint64_t total_bytes)
{
    if (total_bytes <= SMALL_BODY_BYTES)
        return true;
    if (spool_overflow_bytes() > claim->budget->memory_bytes)
        return false;
    if (total_bytes <= claim->bytes[BODY_POOL_RECEIVED])
        return true;

    /* A MiB ahead, so that one that was not announced is not looked at for each chunk. */
    LOCK_GUARD(&claim->budget->mutex);
    claim->bytes[BODY_POOL_RECEIVED] = claim->is_listed ? total_bytes + MIB(1) : total_bytes;
    if (has_room(claim, BODY_POOL_RECEIVED, MAX_RECEIVED_BYTES))
        return true;
    claim->bytes[BODY_POOL_RECEIVED] = 0;
    return false;
}

bool body_claim_begin_parsing(BodyClaim *claim, uint64_t bytes, uint64_t json_values)
{
    BodyBudget *budget = claim->budget;
    uint64_t values = json_values + 1;
    uint64_t parsing = values * BYTES_PER_VALUE + COPIES * bytes;

    if (parsing <= SMALL_BODY_BYTES)
        return true;

    LOCK_GUARD(&budget->mutex);
    claim->bytes[BODY_POOL_PARSED] =
        values * BYTES_PER_VALUE + MIN(bytes, values * SPOOL_BLOCK_BYTES);
    if (claim->bytes[BODY_POOL_PARSED] > SMALL_BODY_BYTES &&
        !has_room(claim, BODY_POOL_PARSED, budget->memory_bytes)) {
        claim->bytes[BODY_POOL_PARSED] = 0;
        return false;
    }

    uint64_t ticket = budget->next_ticket++;
    while (ticket != budget->now_serving ||
           (budget->parsing_bytes && budget->parsing_bytes + parsing > budget->memory_bytes))
        pthread_cond_wait(&budget->has_room, &budget->mutex);
    budget->now_serving++;
    budget->parsing_bytes += claim->parsing_bytes = parsing;
    pthread_cond_broadcast(&budget->has_room);
    return true;
}

void body_claim_end_parsing(BodyClaim *claim)
{
    if (!claim->parsing_bytes)
        return;

    LOCK_GUARD(&claim->budget->mutex);
    claim->budget->parsing_bytes -= claim->parsing_bytes;
    claim->parsing_bytes = 0;
    pthread_cond_broadcast(&claim->budget->has_room);
}

void body_claim_release(BodyClaim *claim)
{
    body_claim_end_parsing(claim);
    if (!claim->is_listed)
        return;

    LOCK_GUARD(&claim->budget->mutex);
    LIST_REMOVE(claim, link);
    claim->is_listed = false;
}
