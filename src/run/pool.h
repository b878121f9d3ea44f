/*
 * Sandboxes built ahead of their runs, on a shelf for each recipe in use. A thread of its own
 * fills the shelves and takes used sandboxes down, both off a run's clock. None is ever used twice.
 */
#pragma once

#include "run/recipe.h"

typedef struct Pool Pool;

int pool_new(Launcher *launcher, const Programs *programs, Pool **ret_pool, Error *err);

/* Every sandbox must have been given back. */
void pool_free(Pool *pool);

/*
 * Takes a spare or else builds one, which may mean waiting for a zygote to load. Where *recipe
 * can't be had, it changes to a colder one: that is slower, and no less confined.
 */
int pool_take(Pool *pool, Recipe *recipe, const RunRequest *request, const Cancel *cancel,
              Sandbox **ret_sandbox, Error *err);

void pool_give_back(Pool *pool, Sandbox *sandbox);

uint64_t pool_count_spares(Pool *pool);
