/* A thread that sweeps the store, and gives freed memory back, for a command that stays running. */
#pragma once

#include "store/retention.h"

typedef struct GcThread GcThread;

/* It is called on that thread after each sweep. `failure` is NULL if there was none. */
typedef struct SweepReporter {
    void (*on_sweep)(void *context, const Sweep *sweep, const Error *failure);
    void *context;
} SweepReporter;

/* First saves this process's retention periods as those of the state folder. */
int gc_thread_start(Store *store, SweepReporter reporter, GcThread **ret_gc, Error *err);
void gc_thread_note_request(void *context); /* which is the GC thread */
void gc_thread_stop(GcThread *gc);
