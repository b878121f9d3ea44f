/*
 * Sandboxes built ahead of their runs, for all environments. A thread of its own, the refill
 * thread, fills the buckets and takes used sandboxes down, both off a run's clock. None is ever
 * used twice.
 */
#pragma once

#include "backend/backend.h"
#include "backend/local/pool_bucket.h"

typedef struct Pool Pool;

int pool_new(const RunConfig *config, Pool **ret_pool, Error *err);

/* Every sandbox must have been given back, and every factory removed. */
void pool_free(Pool *pool);

/* Starts what any environment keeps warm. pool_remove() must follow, after a failure too. */
int pool_add(Pool *pool, const SandboxFactory *factory, Error *err);
void pool_remove(Pool *pool, const SandboxFactory *factory);

/*
 * Takes a spare or else builds one, which may mean waiting for a zygote to load. Where *warm key
 * can't be had, it changes to a colder one: that is slower, and no less confined. After a
 * failure, launcher_has_failed() tells whether a new launcher might do better.
 */
int pool_take(Pool *pool, const SandboxFactory *factory, WarmKey *warm_key, const ExecSpec *request,
              const Cancel *cancel, Sandbox **ret_sandbox, Error *err);

void pool_give_back(Pool *pool, Sandbox *sandbox);

PoolStats pool_read_stats(Pool *pool);
