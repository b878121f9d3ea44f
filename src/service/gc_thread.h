/* A thread that sweeps the store, and gives freed memory back, for a command that stays running. */
#pragma once

#include "store/retention.h"

typedef struct Janitor Janitor;

/* It is told of each sweep, in the janitor's thread. `failure` is NULL if there was none. */
typedef struct SweepReporter {
    void (*on_sweep)(void *context, const Sweep *sweep, const Error *failure);
    void *context;
} SweepReporter;

/* First makes the periods that this process was given the folder's. */
int janitor_start(Store *store, SweepReporter reporter, Janitor **ret_janitor, Error *err);
void janitor_note_request(void *context); /* which is the Janitor */
void janitor_stop(Janitor *janitor);
