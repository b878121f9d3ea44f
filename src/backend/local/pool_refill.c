#include "backend/local/pool_refill.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/lock.h"

#define NEVER_US UINT64_MAX

enum {
    OVERFLOW_USED = 4, /* so many used sandboxes can wait for a quiet moment */
    PREWARM_TIMEOUT_MS = 20000,
    PREWARM_DELAY_MS = 200, /* pre-warming costs more CPU than it saves, so not under load */
};

/* The emptiest; of equals, the one that was used last. */
static PoolBucket *find_bucket_to_fill(Pool *pool)
{
    PoolBucket *emptiest = NULL;
    PoolBucket *bucket;

    /* A zygote that has loaded may displace others, so these come first. */
    for (bucket = TAILQ_FIRST(&pool->buckets.list); bucket; bucket = TAILQ_NEXT(bucket, link))
        pool_poll_zygote(pool, bucket);
    for (bucket = TAILQ_FIRST(&pool->buckets.list); bucket; bucket = TAILQ_NEXT(bucket, link))
        if (bucket->is_wanted && bucket->spares.count < bucket->target &&
            !launcher_has_failed(bucket->factory->launcher) &&
            (bucket->is_loaded || bucket->key.warm_kind != WARM_ZYGOTE) &&
            (!emptiest || bucket->spares.count <= emptiest->spares.count))
            emptiest = bucket;
    return emptiest;
}

static void add_spare(Pool *pool, PoolBucket *bucket)
{
    AUTO(build_job_free) BuildJob job = build_job_for(bucket);
    PoolBuckets *buckets = &pool->buckets;
    Sandbox *sandbox = NULL;

    if (buckets_make_room(buckets, bucket, bucket_spare_bytes(bucket), false)) {
        pool->building_for = job.factory;
        pthread_mutex_unlock(&pool->mutex);
        if (job.key.warm_kind != WARM_ZYGOTE || job.zygote_fd >= 0)
            build_job_run(&job, &job.factory->builder->default_limits, &sandbox, &(Error){ 0 });
        pthread_mutex_lock(&pool->mutex);
        pool->building_for = NULL;
        pthread_cond_broadcast(&pool->has_built);
    }

    /* Meanwhile, a zygote may have taken the room. */
    bucket = buckets_find(buckets, job.serial);
    if (bucket && sandbox && buckets_make_room(buckets, bucket, bucket_spare_bytes(bucket), false))
        sandbox_list_add(&bucket->spares, TAKE_PTR(sandbox));
    else if (bucket)
        bucket->is_wanted = false; /* the next run builds its own, and reports any failure */
    if (sandbox)
        sandbox_list_add(&buckets->used, sandbox);
}

static void destroy_one(Pool *pool)
{
    Sandbox *sandbox = sandbox_list_take(&pool->buckets.used, 0);

    pthread_mutex_unlock(&pool->mutex);
    sandbox_free(sandbox);
    pthread_mutex_lock(&pool->mutex);
}

/* Returns the spare that is still pre-warming, if there is one. */
static const Sandbox *follow_prewarm(PoolBuckets *buckets, uint64_t deadline_ms)
{
    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link)) {
        for (size_t i = 0; i < bucket->spares.count; i++) {
            Sandbox *spare = bucket->spares.items[i];
            if (spare->readiness != READINESS_PREWARMING)
                continue;

            int status = sandbox_end_prewarm(spare);
            if (status == -ERROR_BUSY && clock_now_ms() < deadline_ms)
                return spare;
            if (status < 0 || buckets_bytes(buckets) > buckets->config->warm_bytes) {
                sandbox_list_add(&buckets->used, sandbox_list_take(&bucket->spares, i));
                bucket->is_wanted = false;
            }
        }
    }
    return NULL;
}

/* The bucket that was used last comes first. One without room is tried again after its next run. */
static bool begin_prewarm(PoolBuckets *buckets)
{
    PoolBucket *chosen = NULL;

    for (PoolBucket *bucket = TAILQ_FIRST(&buckets->list); bucket;
         bucket = TAILQ_NEXT(bucket, link))
        if (bucket->is_wanted && bucket->is_loaded &&
            bucket_count_prewarmed(bucket) < bucket->spares.count)
            chosen = bucket;
    if (!chosen)
        return false;

    uint64_t bytes = bucket_prewarm_bytes(chosen);
    chosen->is_wanted =
        buckets_make_room(buckets, chosen, bytes, false) &&
        sandbox_begin_prewarm(chosen->spares.items[bucket_count_prewarmed(chosen)], bytes) == 0;
    return true;
}

/* The spare may be taken down meanwhile, so its exec pipe is watched through a copy. */
static void sleep_until(Pool *pool, uint64_t until_us, const Sandbox *prewarming)
{
    AUTO_CLOSE int exec_pipe_fd =
        prewarming ? fcntl(prewarming->exec_pipe_fd, F_DUPFD_CLOEXEC, 0) : -1;

    timerfd_settime(pool->alarm_fd, 0, &(struct itimerspec){ 0 }, NULL);
    pool->alarm_us = NEVER_US;
    pool_wake(pool, until_us);
    pthread_mutex_unlock(&pool->mutex);
    cancel_wait(&(Cancel){ pool->alarm_fd, -1 }, exec_pipe_fd, -1);
    pthread_mutex_lock(&pool->mutex);
    pool->alarm_us = 0; /* it is awake, and needs no alarm */
}

static void refill_once(Pool *pool)
{
    PoolBuckets *buckets = &pool->buckets;
    uint64_t review_ms = buckets_review(buckets);
    uint64_t prewarm_ms = buckets->last_miss_ms + PREWARM_DELAY_MS;
    PoolBucket *bucket = find_bucket_to_fill(pool);
    const Sandbox *prewarming = follow_prewarm(buckets, pool->prewarm_deadline_ms);
    bool is_empty = bucket && bucket->spares.count == 0;

    if (!is_empty && buckets->used.count <= OVERFLOW_USED &&
        clock_read_us(CLOCK_MONOTONIC) < pool->quiet_us)
        sleep_until(pool, pool->quiet_us, prewarming);
    else if (buckets->used.count > (is_empty ? OVERFLOW_USED : 0))
        destroy_one(pool);
    else if (bucket)
        add_spare(pool, bucket);
    else if (clock_now_ms() < prewarm_ms)
        sleep_until(pool, prewarm_ms * 1000, prewarming);
    else if (prewarming)
        sleep_until(pool, MIN(review_ms, pool->prewarm_deadline_ms) * 1000, prewarming);
    else if (begin_prewarm(buckets))
        pool->prewarm_deadline_ms = clock_now_ms() + PREWARM_TIMEOUT_MS;
    else
        sleep_until(pool, review_ms == NEVER_MS ? NEVER_US : review_ms * 1000, NULL);
}

static void *refill(void *context)
{
    Pool *pool = context;
    LOCK_GUARD(&pool->mutex);

    while (!pool->stopping)
        refill_once(pool);
    return NULL;
}

int pool_refill_start(Pool *pool, Error *err)
{
    pool->alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (pool->alarm_fd >= 0 && (errno = pthread_create(&pool->thread, NULL, refill, pool)) == 0)
        return 0;
    fd_close(&pool->alarm_fd);
    return error_errno(err, "start a thread");
}

void pool_refill_stop(Pool *pool)
{
    if (pool->alarm_fd < 0)
        return;

    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pool_wake(pool, 0);
    pthread_mutex_unlock(&pool->mutex);
    pthread_join(pool->thread, NULL);
    fd_close(&pool->alarm_fd);
}
