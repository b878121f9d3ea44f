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
    ZYGOTE_TIMEOUT_MS = 60000,
    TRIES_PER_WARM_KEY = 3, /* one may meet a zygote as it dies, and the next only find it dead */
};

/* Returns a spare, or else NULL and the job for building one. */
static Sandbox *take_or_plan(Pool *pool, const SandboxFactory *factory, WarmKey key, BuildJob *job)
{
    LOCK_GUARD(&pool->mutex);
    PoolBucket *bucket = buckets_choose(&pool->buckets, factory, key);
    Sandbox *sandbox = buckets_take_spare(&pool->buckets, bucket);

    /* While there are more, the refill thread lets the run end rather than compete with it. */
    if (sandbox && bucket->spares.count == 0)
        pool_wake(pool, 0);
    if (sandbox)
        return sandbox;

    if (key.warm_kind == WARM_ZYGOTE && bucket->zygote_fd < 0 &&
        clock_now_ms() >= bucket->broken_until_ms)
        pool_start_zygote(pool, bucket);
    *job = build_job_for(bucket);
    return NULL;
}

/* Returns 0 when it is ready, -ERROR_CANCELLED, or -ERROR_BUSY if it has ended. */
static int await_zygote(Pool *pool, const BuildJob *job, const Cancel *cancel)
{
    Error why = { .kind = ERROR_TIMEOUT, .message = "its zygote took too long to load" };
    int status = launcher_await_start(job->factory->launcher, job->zygote_fd, cancel, &why);

    if (status == 0)
        status = zygote_wait(job->zygote_fd, cancel, ZYGOTE_TIMEOUT_MS, &(Footprint){ 0 });
    if (status == -ERROR_CANCELLED)
        return status;

    LOCK_GUARD(&pool->mutex);
    PoolBucket *bucket = buckets_find(&pool->buckets, job->serial);
    if (status == 0 && bucket)
        pool_poll_zygote(pool, bucket);
    if (status == 0 || !bucket) /* one that has been displaced still serves those who waited */
        return status == 0 ? 0 : -ERROR_BUSY;
    if (status == -ERROR_HUNG_UP && zygote_failure(job->zygote_fd, &why))
        buckets_clear(&pool->buckets, bucket);
    else
        pool_mark_broken(pool, bucket, why.message);
    return -ERROR_BUSY;
}

static int take_warm(Pool *pool, const SandboxFactory *factory, WarmKey key, const ExecSpec *spec,
                     const Cancel *cancel, Sandbox **ret_sandbox, Error *err)
{
    AUTO(build_job_free) BuildJob job = { .zygote_fd = -1 };

    *ret_sandbox = take_or_plan(pool, factory, key, &job);
    if (*ret_sandbox)
        return 0;
    if (key.warm_kind == WARM_ZYGOTE) {
        int status = job.zygote_fd < 0 ? -ERROR_FAILED : await_zygote(pool, &job, cancel);
        if (status < 0)
            return status;
    }
    return build_job_run(&job, &spec->limits, ret_sandbox, err);
}

int pool_take(Pool *pool, const SandboxFactory *factory, WarmKey *key, const ExecSpec *spec,
              const Cancel *cancel, Sandbox **ret_sandbox, Error *err)
{
    for (int tries = 1; key->warm_kind != WARM_NONE; tries++) {
        int status = take_warm(pool, factory, *key, spec, cancel, ret_sandbox, err);
        if (status == 0)
            return 0;
        if (status == -ERROR_CANCELLED)
            return error_set(err, ERROR_CANCELLED, "cancelled");
        if (launcher_has_failed(factory->launcher))
            return error_set(err, ERROR_FAILED, "build a sandbox: the launcher has failed");

        if (tries % TRIES_PER_WARM_KEY == 0)
            *key = (WarmKey){ .warm_kind = key->libraries ? WARM_ZYGOTE : WARM_NONE,
                              .language = spec->language,
                              .memory_bytes = key->memory_bytes };
    }
    if (build_job_run(&(BuildJob){ factory, *key, .zygote_fd = -1 }, &spec->limits, ret_sandbox,
                      err) == 0)
        return 0;

    /* The fault may lie in this request's limits, or have passed. */
    if (!launcher_has_failed(factory->launcher))
        sandbox_probe(factory->launcher, &factory->builder->default_limits.sandbox, &(Error){ 0 });
    return error_return(err);
}

void pool_return(Pool *pool, Sandbox *sandbox)
{
    pthread_mutex_lock(&pool->mutex);
    if (pool->alarm_fd >= 0 && pool->buckets.used.count < MAX_USED) {
        sandbox_list_add(&pool->buckets.used, TAKE_PTR(sandbox));
        pool->quiet_us = clock_read_us(CLOCK_MONOTONIC) + REPLY_US;
        pool_wake(pool, pool->quiet_us);
    }
    pthread_mutex_unlock(&pool->mutex);
    sandbox_free(sandbox);
}

PoolStats pool_read_stats(Pool *pool)
{
    LOCK_GUARD(&pool->mutex);
    PoolStats stats = { .bytes = buckets_bytes(&pool->buckets) };

    for (PoolBucket *bucket = TAILQ_FIRST(&pool->buckets.list); bucket;
         bucket = TAILQ_NEXT(bucket, link)) {
        stats.spares += bucket->spares.count;
        if (bucket->is_wanted && bucket->is_loaded)
            stats.not_prewarmed +=
                bucket->target - MIN(bucket->target, bucket_count_prewarmed(bucket));
        stats.zygotes += bucket->zygote_fd >= 0;
    }
    return stats;
}

/* The bare zygote and the standard one load side by side. */
static void load_zygotes(Pool *pool, const SandboxFactory *factory, Language language)
{
    AUTO(build_job_free) BuildJob bare = { .zygote_fd = -1 };
    AUTO(build_job_free) BuildJob standard = bare;

    take_or_plan(pool, factory, (WarmKey){ WARM_ZYGOTE, language, .is_bare = true }, &bare);
    take_or_plan(pool, factory, (WarmKey){ WARM_ZYGOTE, language, .is_bare = false }, &standard);
    if (bare.zygote_fd >= 0)
        await_zygote(pool, &bare, CANCEL_NEVER);
    if (standard.zygote_fd >= 0)
        await_zygote(pool, &standard, CANCEL_NEVER);
}

static void keep_warm(Pool *pool, const SandboxFactory *factory, Language language)
{
    WarmKey key = { .warm_kind = language_spec(language)->warm_kind, .language = language };

    if (key.warm_kind == WARM_ZYGOTE) {
        load_zygotes(pool, factory, language);
    } else if (key.warm_kind != WARM_NONE) {
        LOCK_GUARD(&pool->mutex);
        buckets_choose(&pool->buckets, factory, key)->is_wanted = true;
    }
}

/*
 * A sandbox comes before any zygote. That also keeps a zygote from having the low process id that
 * its children get in their sandboxes, by which libraries tell that they have been forked.
 */
int pool_add(Pool *pool, const SandboxFactory *factory, Error *err)
{
    BuildJob job = { factory, { .language = LANGUAGE_SHELL }, .zygote_fd = -1 };
    Sandbox *first;

    if (pool->buckets.config->cold)
        return 0;
    if (build_job_run(&job, &factory->builder->default_limits, &first, err) < 0)
        return error_return(err);
    pool_return(pool, first);

    /* Backwards, since what was added first is displaced first. */
    for (Language language = language_count; language-- > 0;)
        if (toolchain_check(factory->builder->toolchain, language, &(Error){ 0 }) == 0)
            keep_warm(pool, factory, language);

    LOCK_GUARD(&pool->mutex);
    pool_wake(pool, 0);
    return 0;
}

void pool_remove(Pool *pool, const SandboxFactory *factory)
{
    LOCK_GUARD(&pool->mutex);

    for (PoolBucket *next, *bucket = TAILQ_FIRST(&pool->buckets.list); bucket; bucket = next) {
        next = TAILQ_NEXT(bucket, link);
        if (bucket->factory == factory)
            buckets_remove(&pool->buckets, bucket);
    }
    while (pool->building_for == factory)
        pthread_cond_wait(&pool->has_built, &pool->mutex);
    pool_wake(pool, 0);
}

int pool_new(const RunConfig *config, Pool **ret_pool, Error *err)
{
    AUTO_FREE Pool *pool = alloc_zeroed(sizeof(*pool));

    *pool = (Pool){ .alarm_fd = -1,
                    .mutex = PTHREAD_MUTEX_INITIALIZER,
                    .has_built = PTHREAD_COND_INITIALIZER,
                    .buckets.config = config };
    TAILQ_INIT(&pool->buckets.list);
    if (!config->cold && pool_refill_start(pool, err) < 0)
        return error_return(err);
    *ret_pool = TAKE_PTR(pool);
    return 0;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;

    pool_refill_stop(pool);
    while (pool->buckets.used.count)
        sandbox_free(sandbox_list_take(&pool->buckets.used, 0));
    free(pool->buckets.used.items);
    free(pool);
}
