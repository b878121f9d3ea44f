/*
 * The warm pool: sandboxes built ahead of their runs, for all environments. None is used twice. A
 * refill thread builds them and destroys the used ones, so that no run waits for either.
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
 * Takes a spare or else builds one, which may mean waiting for a zygote to load. Where *key
 * can't be had, it changes to a colder one: that is slower, and no less confined. After a
 * failure, launcher_has_failed() tells whether a new launcher might do better.
 */
int pool_take(Pool *pool, const SandboxFactory *factory, WarmKey *key, const ExecSpec *spec,
              const Cancel *cancel, Sandbox **ret_sandbox, Error *err);

void pool_return(Pool *pool, Sandbox *sandbox);

PoolStats pool_read_stats(Pool *pool);
