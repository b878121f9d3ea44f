/* Where a run's inputs come from, and what is kept of them: hashes, and copies for a replay. */
#pragma once

#include "run/request.h"
#include "run/secrets.h"
#include "store/files.h"
#include "store/quota.h"

/* Below this, a copy is quicker than a mount. */
#define MIN_LENT_BYTES MIB(4)

/* Finds those that are given by file_id. ERROR_BAD_REFERENCE for one that is gone, or is someone
 * else's. */
int inputs_resolve(Store *store, RunRequest *request, Error *err);

/* Keeps its stored file from expiring until the input is freed. Resolving one does that too. */
int input_pin(const Store *store, Input *input, Error *err);

/* NULL if its bytes are in memory. */
char *input_path(const Input *input);

/* Opens one whose bytes are in a file, as open() would. */
int input_open(const Input *input);

/* The same with an error, which is ERROR_INPUT if the file has been removed. */
int input_open_or_explain(const Input *input, Error *err);

/* Whether it is worth a mount, which takes no memory, rather than a copy. */
bool input_may_be_lent(const Input *input);

/* What decides which inputs are copied for a replay. Without a claim, none is. */
typedef struct Keeper {
    Store *store;
    Claim *claim;
    const Redactor *secrets;
} Keeper;

/*
 * Hashes those that are at hand, copies those that fit and hold no secret to new stored files, and
 * reserves one for each that is yet to be fetched.
 */
int inputs_keep(const Keeper *keeper, RunRequest *request, StoredFiles *kept, Error *err);

/* The same for those that have been fetched by now. What is not kept is discarded. */
void inputs_keep_fetched(const Keeper *keeper, RunRequest *request, StoredFiles *kept);

/* Copies one that is at hand, or has been fetched to its reserved file, and describes the copy. */
int input_store(Store *store, Input *input, StoredFiles *kept, Error *err);
void input_describe(const Input *input, StoredFiles *kept);
int input_reserve(Store *store, Input *input, Error *err);
