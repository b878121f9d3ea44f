/*
 * Checks a run against its expectations: the inputs before the code runs, and all else after.
 *
 * A broken `expected` query, and bad cells that it would add up, are looked for with the inputs.
 */
#pragma once

#include "check/table_check.h"

/* Refuses, with ERROR_INVALID, expectations that no run could meet. */
int verify_admit(const RunRequest *request, const Expect *expect, Error *err);

/* Adds checks, any failed one of which means that the code is not to run. */
int verify_inputs(const ParentRun *parent, TableCheck *tables, RunResult *result, Error *err);

/* The same with no run to follow. */
int verify_inputs_alone(const ParentRun *parent, Purpose purpose, TableReport *report, Error *err);

/* For a classified run. Adds checks, and changes the outcome if one fails. */
int verify_result(const ParentRun *parent, TableCheck *tables, RunResult *result, Error *err);

/* Gives the result the outcome of its worst check. Returns false if all passed. */
bool verify_set_outcome(RunResult *result);
