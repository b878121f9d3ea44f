#include "backend/local/pool_refill.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/lock.h"

#define NEVER_US UINT64_MAX

enum {
    PATIENT_USED = 4, /* so many used sandboxes can wait for a quiet moment */
    REHEARSAL_PATIENCE_MS = 20000,
    CALM_MS = 200, /* a rehearsal costs more CPU than it saves, and under load that is short */
};

/* The emptiest; of equals, the one that was used last. */
static Shelf *find_shelf_to_fill(Pool *pool)
{
    Shelf *emptiest = NULL;
    Shelf *shelf;

    /* A zygote that has loaded may displace others, so these come first. */
    for (shelf = TAILQ_FIRST(&pool->shelves.list); shelf; shelf = TAILQ_NEXT(shelf, link))
        pool_see_if_loaded(pool, shelf);
    for (shelf = TAILQ_FIRST(&pool->shelves.list); shelf; shelf = TAILQ_NEXT(shelf, link))
        if (shelf->is_wanted && shelf->spares.count < shelf->target &&
            !launcher_has_failed(shelf->supplier->launcher) &&
            (shelf->is_loaded || shelf->recipe.warmth != WARMTH_ZYGOTE) &&
            (!emptiest || shelf->spares.count <= emptiest->spares.count))
            emptiest = shelf;
    return emptiest;
}

static void add_spare(Pool *pool, Shelf *shelf)
{
    AUTO(order_free) Order order = order_for(shelf);
    Shelves *shelves = &pool->shelves;
    Sandbox *sandbox = NULL;
    Error err;

    if (shelves_make_room(shelves, shelf, shelf_spare_bytes(shelf), false)) {
        pool->building_for = order.supplier;
        pthread_mutex_unlock(&pool->mutex);
        if (order.recipe.warmth != WARMTH_ZYGOTE || order.zygote_fd >= 0)
            order_build(&order, &order.supplier->programs->usual_limits, &sandbox, &err);
        pthread_mutex_lock(&pool->mutex);
        pool->building_for = NULL;
        pthread_cond_broadcast(&pool->has_built);
    }

    /* Meanwhile, a zygote may have taken the room. */
    shelf = shelves_find(shelves, order.serial);
    if (shelf && sandbox && shelves_make_room(shelves, shelf, shelf_spare_bytes(shelf), false))
        sandbox_list_add(&shelf->spares, TAKE_PTR(sandbox));
    else if (shelf)
        shelf->is_wanted = false; /* the next run builds its own, and reports any failure */
    if (sandbox)
        sandbox_list_add(&shelves->used, sandbox);
}

static void take_one_down(Pool *pool)
{
    Sandbox *sandbox = sandbox_list_take(&pool->shelves.used, 0);

    pthread_mutex_unlock(&pool->mutex);
    sandbox_free(sandbox);
    pthread_mutex_lock(&pool->mutex);
}

/* Returns the spare that is still rehearsing, if there is one. */
static const Sandbox *follow_rehearsal(Shelves *shelves, uint64_t deadline_ms)
{
    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link)) {
        for (size_t i = 0; i < shelf->spares.count; i++) {
            Sandbox *spare = shelf->spares.items[i];
            if (spare->readiness != READINESS_REHEARSING)
                continue;

            int status = sandbox_end_rehearsal(spare);
            if (status == -ERROR_BUSY && clock_now_ms() < deadline_ms)
                return spare;
            if (status < 0 || shelves_bytes(shelves) > shelves->config->warm_bytes) {
                sandbox_list_add(&shelves->used, sandbox_list_take(&shelf->spares, i));
                shelf->is_wanted = false;
            }
        }
    }
    return NULL;
}

/* The shelf that was used last comes first. One without room is tried again after its next run. */
static bool begin_rehearsal(Shelves *shelves)
{
    Shelf *chosen = NULL;

    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link))
        if (shelf->is_wanted && shelf->is_loaded &&
            shelf_count_rehearsed(shelf) < shelf->spares.count)
            chosen = shelf;
    if (!chosen)
        return false;

    uint64_t bytes = shelf_rehearsal_bytes(chosen);
    chosen->is_wanted =
        shelves_make_room(shelves, chosen, bytes, false) &&
        sandbox_begin_rehearsal(chosen->spares.items[shelf_count_rehearsed(chosen)], bytes) == 0;
    return true;
}

/* The spare may be taken down meanwhile, so its gate is watched through a copy. */
static void rest(Pool *pool, uint64_t until_us, const Sandbox *rehearsing)
{
    AUTO_CLOSE int gate_fd = rehearsing ? fcntl(rehearsing->gate_fd, F_DUPFD_CLOEXEC, 0) : -1;

    timerfd_settime(pool->alarm_fd, 0, &(struct itimerspec){ 0 }, NULL);
    pool->alarm_us = NEVER_US;
    pool_wake(pool, until_us);
    pthread_mutex_unlock(&pool->mutex);
    cancel_wait(&(Cancel){ pool->alarm_fd, -1 }, gate_fd, -1);
    pthread_mutex_lock(&pool->mutex);
    pool->alarm_us = 0; /* it is awake, and needs no alarm */
}

static void take_step(Pool *pool)
{
    Shelves *shelves = &pool->shelves;
    uint64_t review_ms = shelves_review(shelves);
    uint64_t calm_ms = shelves->last_miss_ms + CALM_MS;
    Shelf *shelf = find_shelf_to_fill(pool);
    const Sandbox *rehearsing = follow_rehearsal(shelves, pool->rehearsal_deadline_ms);
    bool is_empty = shelf && shelf->spares.count == 0;

    if (!is_empty && shelves->used.count <= PATIENT_USED &&
        clock_read_us(CLOCK_MONOTONIC) < pool->quiet_us)
        rest(pool, pool->quiet_us, rehearsing);
    else if (shelves->used.count > (is_empty ? PATIENT_USED : 0))
        take_one_down(pool);
    else if (shelf)
        add_spare(pool, shelf);
    else if (clock_now_ms() < calm_ms)
        rest(pool, calm_ms * 1000, rehearsing);
    else if (rehearsing)
        rest(pool, MIN(review_ms, pool->rehearsal_deadline_ms) * 1000, rehearsing);
    else if (begin_rehearsal(shelves))
        pool->rehearsal_deadline_ms = clock_now_ms() + REHEARSAL_PATIENCE_MS;
    else
        rest(pool, review_ms == NEVER_MS ? NEVER_US : review_ms * 1000, NULL);
}

static void *keep(void *context)
{
    Pool *pool = context;
    LOCK_GUARD(&pool->mutex);

    while (!pool->stopping)
        take_step(pool);
    return NULL;
}

int keeper_start(Pool *pool, Error *err)
{
    pool->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (pool->alarm_fd >= 0 && (errno = pthread_create(&pool->keeper, NULL, keep, pool)) == 0)
        return 0;

    error_format(err, ERROR_FAILED, errno, "start a thread");
    fd_close(&pool->alarm_fd);
    return error_return(err);
}

void keeper_stop(Pool *pool)
{
    if (pool->alarm_fd < 0)
        return;

    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pool_wake(pool, 0);
    pthread_mutex_unlock(&pool->mutex);
    pthread_join(pool->keeper, NULL);
    fd_close(&pool->alarm_fd);
}
