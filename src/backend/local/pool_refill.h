/*
 * The pool's thread. In order of urgency, it fills an empty shelf, takes used sandboxes down, tops
 * the shelves up, and has one spare at a time rehearse. With nothing to do it has no timer running.
 */
#pragma once

#include "backend/local/pool_state.h"

int keeper_start(Pool *pool, Error *err);
void keeper_stop(Pool *pool);
