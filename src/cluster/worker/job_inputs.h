/* The files of one spec's inputs on a worker, until its sandbox needs them no more. */
#pragma once

#include "cluster/worker/worker_context.h"

typedef struct Portion {
    Cached *cached; /* or NULL */
    Parcel fetched; /* from its URL */
} Portion;

/* All zeroes can be freed. */
typedef struct Larder {
    const Workshop *workshop;
    Line *line;
    ExecSpec *spec;
    Portion *portions;
    size_t count;
} Larder;

/* Gives each input its path, and asks the service for those that the cache lacks. */
int larder_stock(Larder *larder, Error *err);

/* Sends STAGED, and the copies of what was fetched. After a failure the line is of no more use. */
int larder_report(const Larder *larder, Error *err);

void larder_free(Larder *larder);
