/* A worker's part in one order: it does what the service's letters ask, with the local back end. */
#pragma once

#include "cluster/cache.h"
#include "run/backend.h"
#include "run/config.h"

/* What a worker's shifts share. */
typedef struct Workshop {
    const RunConfig *config;
    FileSink sink;
    Backend *backend;
    Cache *cache;
    int drain_fd; /* readable once sessions are to end */

    /* A session takes up a slot only while it is at work. */
    void (*on_session_work)(void *context, bool is_at_work);
    void *context;
} Workshop;

/* Returns once the line is of no more use, and says whether the service had any work. */
bool shift_work(const Workshop *workshop, Line *line, bool is_session);
