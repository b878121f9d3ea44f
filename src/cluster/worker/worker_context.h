/* What all jobs of one worker share. */
#pragma once

#include "backend/backend.h"
#include "cluster/worker/input_cache.h"
#include "config/config.h"
#include "store/files.h"

typedef struct WorkerContext {
    const RunConfig *config;
    FileSink sink;
    Backend *backend;
    Cache *cache;
    int drain_fd; /* readable once sessions are to move */

    /* A session takes up a slot only during a step, and nothing does while it waits for tools. */
    void (*on_work)(void *context, bool is_at_work);
    void *context;

    /* Optional. It may reword a failure before the service is told. */
    void (*explain)(Error *err);
} WorkerContext;

/* Fills in the first four. What it has made is the caller's to free, after a failure too. */
int worker_context_open(WorkerContext *shared, RunConfig *config, Store **ret_store, Error *err);
