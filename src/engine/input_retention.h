/* Where a run's inputs come from, and what is kept of them: hashes, and copies for a replay. */
#pragma once

#include "audit/redact.h"
#include "model/exec_spec.h"
#include "store/files.h"
#include "store/quota.h"

/* Looks up those given by file_id. ERROR_BAD_REFERENCE if one is gone, or is someone else's. */
int inputs_resolve(Store *store, const char *tenant, const char *user, Input *inputs, size_t count,
                   Error *err);

/* Keeps its stored file from expiring until the input is freed. Resolving one does that too. */
int input_pin(const Store *store, Input *input, Error *err);

/* What decides which inputs are copied for a replay. Without a reservation, none is. */
typedef struct InputRetention {
    Store *store;
    QuotaReservation *reservation;
    const Redactor *secrets;
} InputRetention;

/*
 * Hashes those that are at hand, copies those that fit and hold no secret to new stored files, and
 * reserves one for each that is yet to be fetched.
 */
int inputs_keep(const InputRetention *retention, ExecSpec *spec, StoredFiles *kept, Error *err);

/* The same for those that have been fetched by now. What is not kept is discarded. */
void inputs_keep_fetched(const InputRetention *retention, ExecSpec *spec, StoredFiles *kept);

/* Copies one that is at hand, or has been fetched to its reserved file, and describes the copy. */
int input_store(Store *store, Input *input, StoredFiles *kept, Error *err);
void input_describe(const Input *input, StoredFiles *kept);
int input_reserve(Store *store, Input *input, Error *err);
