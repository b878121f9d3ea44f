#include "backend/local/pool_state.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "sandbox/host/zygote_client.h"

enum { RETRY_MS = 60000 };

void build_job_free(BuildJob *job)
{
    fd_close(&job->zygote_fd);
}

BuildJob build_job_for(const PoolBucket *bucket)
{
    int fd = bucket->zygote_fd < 0 ? -1 : fcntl(bucket->zygote_fd, F_DUPFD_CLOEXEC, 0);

    return (BuildJob){ bucket->factory, bucket->key, bucket->serial, fd };
}

int build_job_run(const BuildJob *job, const Limits *limits, Sandbox **ret_sandbox, Error *err)
{
    AUTO(command_free) Command node = { 0 };
    Language language = job->key.language;
    SandboxSpec spec = { language_spec(language)->script, &limits->sandbox, job->zygote_fd, NULL };

    if (job->key.warm_kind == WARM_NODE) {
        node = command_for_warm_node(job->factory->builder, language, job->key.memory_bytes);
        spec.early = &node;
    }
    return sandbox_new(job->factory->launcher, &spec, ret_sandbox, err);
}

void pool_wake(Pool *pool, uint64_t when_us)
{
    if (pool->alarm_fd < 0 || when_us >= pool->alarm_us)
        return;

    /* A time of zero would switch the timer off. */
    struct itimerspec when = { .it_value = { (time_t)(when_us / 1000000),
                                             (long)(when_us % 1000000) * 1000 + 1 } };
    pool->alarm_us = when_us;
    timerfd_settime(pool->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void pool_mark_broken(Pool *pool, PoolBucket *bucket, const char *why)
{
    const RunConfig *config = pool->buckets.config;
    AUTO_FREE char *names = warm_key_library_names(&config->preload, bucket->key);

    buckets_clear(&pool->buckets, bucket);
    bucket->broken_until_ms = clock_now_ms() + RETRY_MS;
    config_notice(config, "runs will import %s themselves for a while: %s",
                  bucket->key.libraries ? names : "the standard library", why);
}

/* One that is kept out only by others that are loading gets another chance with its next run. */
static bool make_room_for_zygote(Pool *pool, PoolBucket *bucket, uint64_t bytes)
{
    pool_wake(pool, 0);
    if (buckets_make_room(&pool->buckets, bucket, bytes, true))
        return true;

    if (bucket_zygote_bytes(bucket) > pool->buckets.config->warm_bytes)
        pool_mark_broken(pool, bucket, "its zygote does not fit in warm-bytes");
    else
        buckets_clear(&pool->buckets, bucket);
    return false;
}

void pool_start_zygote(Pool *pool, PoolBucket *bucket)
{
    const SandboxFactory *factory = bucket->factory;
    AUTO_FREE char *names = warm_key_library_names(&pool->buckets.config->preload, bucket->key);
    AUTO(command_free)
    Command command = command_for_zygote(factory->builder, bucket->key.language, names,
                                         bucket->key.is_bare, bucket->key.memory_bytes);
    Error err;

    if (make_room_for_zygote(pool, bucket, bucket_zygote_bytes(bucket)) &&
        zygote_start(factory->launcher, &command, &bucket->zygote_fd, &err) < 0)
        pool_mark_broken(pool, bucket, err.message);
}

void pool_poll_zygote(Pool *pool, PoolBucket *bucket)
{
    if (bucket_is_loading(bucket) &&
        zygote_wait(bucket->zygote_fd, CANCEL_NEVER, 0, &bucket->zygote) == 0)
        bucket->is_loaded = make_room_for_zygote(pool, bucket, 0);
}
