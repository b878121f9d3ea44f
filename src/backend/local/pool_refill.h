/*
 * The pool's thread. In order of urgency, it has zygotes load, fills an empty bucket, takes used
 * sandboxes down, tops the buckets up, and has one spare at a time pre-warm. With nothing to do it
 * has no timer running.
 *
 * A run never waits for a spare that is being built. A spare is replaced only after its run has
 * been answered, unless it was the last. Extra spares go within three seconds of the load's end.
 */
#pragma once

#include "backend/local/pool_state.h"

int pool_refill_start(Pool *pool, Error *err);
void pool_refill_stop(Pool *pool);
