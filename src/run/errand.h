/*
 * A run within a run: the table helper or a verifier, in a sandbox of its own, on the original
 * inputs and the accepted artifacts. It uses its run's place in the queue, and has no record.
 */
#pragma once

#include "run/backend.h"
#include "store/files.h"

/* The run on whose behalf. */
typedef struct Patron {
    Backend *backend;
    Store *store;
    const RunRequest *request;
    const StoredFiles *artifacts;
    const Cancel *cancel;
    Berth *berth; /* or NULL, if there is no run */
} Patron;

/* It borrows all that it holds, and has its patron's limits, but never less than a check needs. */
typedef struct Errand {
    RunRequest request;
    StrList paths;
} Errand;

Errand errand_new(const Patron *patron, Language language, Bytes code);
void errand_add_input(Errand *errand, const Input *input);
void errand_add_artifact(Errand *errand, const Patron *patron, const StoredFile *artifact);
void errand_free(Errand *errand);

/* Gives a classified result, with no files. ERROR_CANCELLED if its patron was cancelled. */
int errand_run(const Errand *errand, const Patron *patron, RunResult *result, Error *err);
