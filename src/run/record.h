/* A run's audit record: how it was set up and how it ended, without the values of its variables. */
#pragma once

#include "base/json.h"
#include "run/backend.h"

int record_begin(Store *store, const Id *id, const RunRequest *request, const Habitat *habitat,
                 const StrList *secrets, Error *err);
int record_finish(Store *store, const RunResult *result, const StrList *secrets, Error *err);

/* ENOENT if the tenant has no such run. */
int record_read(Store *store, const char *tenant, const Id *id, json_t **ret_record, Error *err);
