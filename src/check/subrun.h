/*
 * A run within a run: the table helper or a verifier, in a sandbox of its own, on the original
 * inputs and the accepted artifacts. It uses its run's place in the queue, and has no record.
 */
#pragma once

#include "backend/backend.h"

/* The run on whose behalf. */
typedef struct Patron {
    Backend *backend;
    const FileSink *sink;
    const ExecSpec *spec;
    const Expect *expect;
    const Input *inputs;
    size_t input_count;
    const StoredFiles *artifacts;
    const Cancel *cancel;
    Berth *berth; /* or NULL, if there is no run */
} Patron;

/* It has its patron's limits, but never less than a check needs. */
ExecSpec errand_new(const Patron *patron, ExecKind kind, Language language, Bytes code);
void errand_add_input(ExecSpec *errand, const Input *input);
void errand_add_artifact(ExecSpec *errand, const Patron *patron, const StoredFile *artifact);

/* Gives a classified result, with no files. ERROR_CANCELLED if its patron was cancelled. */
int errand_run(ExecSpec *errand, const Patron *patron, RunResult *result, Error *err);
