#include "backend/local/pool.h"

#include <sys/param.h>

#include "backend/local/pool_refill.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "sandbox/host/zygote_client.h"

enum {
    MAX_USED = 16, /* beyond that, whoever gives one back takes it down */
    REPLY_US = 3000,
    ZYGOTE_PATIENCE_MS = 60000,
    TRIES_PER_RECIPE = 3, /* one may meet a zygote as it dies, and the next only find it dead */
};

/* Returns a spare, or else NULL and the order for building one. */
static Sandbox *visit_shelf(Pool *pool, const Supplier *supplier, Recipe recipe, Order *order)
{
    LOCK_GUARD(&pool->mutex);
    Shelf *shelf = shelves_choose(&pool->shelves, supplier, recipe);
    Sandbox *sandbox = shelves_take_spare(&pool->shelves, shelf);

    /* While there are more, the keeper waits for the run to end rather than compete with it. */
    if (sandbox && shelf->spares.count == 0)
        pool_wake(pool, 0);
    if (sandbox)
        return sandbox;

    if (recipe.warmth == WARMTH_ZYGOTE && shelf->zygote_fd < 0 &&
        clock_now_ms() >= shelf->broken_until_ms)
        pool_start_zygote(pool, shelf);
    *order = order_for(shelf);
    return NULL;
}

/* Returns 0 when it is ready, -ERROR_CANCELLED, or -ERROR_BUSY once the shelf has been told of its
 * end. */
static int await_zygote(Pool *pool, const Order *order, const Cancel *cancel)
{
    Error why = { .kind = ERROR_TIMEOUT, .message = "its zygote took too long to load" };
    int status = launcher_await_start(order->supplier->launcher, order->zygote_fd, cancel, &why);

    if (status == 0)
        status = zygote_wait(order->zygote_fd, cancel, ZYGOTE_PATIENCE_MS, &(Footprint){ 0 });
    if (status == -ERROR_CANCELLED)
        return status;

    LOCK_GUARD(&pool->mutex);
    Shelf *shelf = shelves_find(&pool->shelves, order->serial);
    if (status == 0 && shelf)
        pool_see_if_loaded(pool, shelf);
    if (status == 0 || !shelf) /* one that has been displaced still serves those who waited */
        return status == 0 ? 0 : -ERROR_BUSY;
    if (status == -ERROR_HUNG_UP && zygote_failure(order->zygote_fd, &why))
        shelves_clear(&pool->shelves, shelf);
    else
        pool_mark_broken(pool, shelf, why.message);
    return -ERROR_BUSY;
}

static int take_warm(Pool *pool, const Supplier *supplier, Recipe recipe, const ExecSpec *request,
                     const Cancel *cancel, Sandbox **ret_sandbox, Error *err)
{
    AUTO(order_free) Order order = { .zygote_fd = -1 };

    *ret_sandbox = visit_shelf(pool, supplier, recipe, &order);
    if (*ret_sandbox)
        return 0;
    if (recipe.warmth == WARMTH_ZYGOTE) {
        int status = order.zygote_fd < 0 ? -ERROR_FAILED : await_zygote(pool, &order, cancel);
        if (status < 0)
            return status;
    }
    return order_build(&order, &request->limits, ret_sandbox, err);
}

int pool_take(Pool *pool, const Supplier *supplier, Recipe *recipe, const ExecSpec *request,
              const Cancel *cancel, Sandbox **ret_sandbox, Error *err)
{
    for (int tries = 1; recipe->warmth != WARMTH_NONE; tries++) {
        int status = take_warm(pool, supplier, *recipe, request, cancel, ret_sandbox, err);
        if (status == 0)
            return 0;
        if (status == -ERROR_CANCELLED)
            return error_set(err, ERROR_CANCELLED, "cancelled");
        if (launcher_has_failed(supplier->launcher))
            return error_set(err, ERROR_FAILED, "build a sandbox: the launcher has failed");

        if (tries % TRIES_PER_RECIPE == 0)
            *recipe = (Recipe){ .warmth = recipe->libraries ? WARMTH_ZYGOTE : WARMTH_NONE,
                                .language = request->language,
                                .memory_bytes = recipe->memory_bytes };
    }
    if (order_build(&(Order){ supplier, *recipe, .zygote_fd = -1 }, &request->limits, ret_sandbox,
                    err) == 0)
        return 0;

    /* The fault may lie in this request's limits, or have passed. */
    if (!launcher_has_failed(supplier->launcher))
        sandbox_probe(supplier->launcher, &supplier->programs->usual_limits.sandbox, &(Error){ 0 });
    return error_return(err);
}

void pool_give_back(Pool *pool, Sandbox *sandbox)
{
    pthread_mutex_lock(&pool->mutex);
    if (pool->alarm_fd >= 0 && pool->shelves.used.count < MAX_USED) {
        sandbox_list_add(&pool->shelves.used, TAKE_PTR(sandbox));
        pool->quiet_us = clock_read_us(CLOCK_MONOTONIC) + REPLY_US;
        pool_wake(pool, pool->quiet_us);
    }
    pthread_mutex_unlock(&pool->mutex);
    sandbox_free(sandbox);
}

Stock pool_stock(Pool *pool)
{
    LOCK_GUARD(&pool->mutex);
    Stock stock = { .bytes = shelves_bytes(&pool->shelves) };

    for (Shelf *shelf = TAILQ_FIRST(&pool->shelves.list); shelf; shelf = TAILQ_NEXT(shelf, link)) {
        stock.spares += shelf->spares.count;
        if (shelf->is_wanted && shelf->is_loaded)
            stock.unrehearsed += shelf->target - MIN(shelf->target, shelf_count_rehearsed(shelf));
        stock.zygotes += shelf->zygote_fd >= 0;
    }
    return stock;
}

/* The bare zygote and the standard one load side by side. */
static void load_zygotes(Pool *pool, const Supplier *supplier, Language language)
{
    AUTO(order_free) Order bare = { .zygote_fd = -1 };
    AUTO(order_free) Order standard = bare;

    visit_shelf(pool, supplier, (Recipe){ WARMTH_ZYGOTE, language, .is_bare = true }, &bare);
    visit_shelf(pool, supplier, (Recipe){ WARMTH_ZYGOTE, language, .is_bare = false }, &standard);
    if (bare.zygote_fd >= 0)
        await_zygote(pool, &bare, CANCEL_NEVER);
    if (standard.zygote_fd >= 0)
        await_zygote(pool, &standard, CANCEL_NEVER);
}

static void keep_warm(Pool *pool, const Supplier *supplier, Language language)
{
    Recipe recipe = { .warmth = language_spec(language)->warmth, .language = language };

    if (recipe.warmth == WARMTH_ZYGOTE) {
        load_zygotes(pool, supplier, language);
    } else if (recipe.warmth != WARMTH_NONE) {
        LOCK_GUARD(&pool->mutex);
        shelves_choose(&pool->shelves, supplier, recipe)->is_wanted = true;
    }
}

/*
 * A sandbox comes before any zygote. That also keeps a zygote from having the low process id that
 * its children get in their sandboxes, by which libraries tell that they have been forked.
 */
int pool_add(Pool *pool, const Supplier *supplier, Error *err)
{
    Order order = { supplier, { .language = LANGUAGE_SHELL }, .zygote_fd = -1 };
    Sandbox *first;

    if (pool->shelves.config->cold)
        return 0;
    if (order_build(&order, &supplier->programs->usual_limits, &first, err) < 0)
        return error_return(err);
    pool_give_back(pool, first);

    /* Backwards, since what was added first is displaced first. */
    for (Language language = language_count; language-- > 0;)
        if (toolchain_check(supplier->programs->toolchain, language, &(Error){ 0 }) == 0)
            keep_warm(pool, supplier, language);

    LOCK_GUARD(&pool->mutex);
    pool_wake(pool, 0);
    return 0;
}

void pool_remove(Pool *pool, const Supplier *supplier)
{
    LOCK_GUARD(&pool->mutex);

    for (Shelf *next, *shelf = TAILQ_FIRST(&pool->shelves.list); shelf; shelf = next) {
        next = TAILQ_NEXT(shelf, link);
        if (shelf->supplier == supplier)
            shelves_remove(&pool->shelves, shelf);
    }
    while (pool->building_for == supplier)
        pthread_cond_wait(&pool->has_built, &pool->mutex);
    pool_wake(pool, 0);
}

int pool_new(const RunConfig *config, Pool **ret_pool, Error *err)
{
    Pool *pool = alloc_zeroed(sizeof(*pool));

    pool->alarm_fd = -1;
    shelves_init(&pool->shelves, config);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_built, NULL);
    if (!config->cold && keeper_start(pool, err) < 0) {
        pool_free(pool);
        return error_return(err);
    }
    *ret_pool = pool;
    return 0;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;

    keeper_stop(pool);
    while (pool->shelves.used.count)
        sandbox_free(sandbox_list_take(&pool->shelves.used, 0));
    free(pool->shelves.used.items);
    pthread_cond_destroy(&pool->has_built);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}
