/*
 * A run's audit record: how it was set up and how it ended, without the values of its variables.
 * Whatever may quote a user's data is its content, which expires before the facts do.
 */
#pragma once

#include "audit/redact.h"
#include "backend/backend.h"
#include "base/json.h"
#include "config/config.h"
#include "store/runs.h"

/* One that is being written. All but `facts` and `inputs` is borrowed. */
typedef struct Record {
    Store *store;
    const RunConfig *config;
    const Id *id;
    const RunRequest *request;
    const ExecSpec *spec;
    const Redactor *secrets;
    const Buffer *tool_log; /* see runner/tool_calls.h */
    json_t *facts;
    StoredFiles inputs; /* the copies that it was begun with */
} Record;

/* Each makes `inputs`, the copies that are kept, known with it. */
int record_begin(Record *record, const EnvInfo *env_info, const StoredFiles *inputs, Error *err);
int record_finish(const Record *record, const RunResult *result, const StoredFiles *inputs,
                  Error *err);

/* Redacts a result's JSON. Its excerpts are made anew, since a cut may fall within a secret. */
void record_redact_result(const Redactor *secrets, const RunResult *result, json_t *object);

/* Redacts and shortens the texts among a result's `displays`. */
void record_redact_displays(const Redactor *secrets, const Outputs *outputs, json_t *displays);

/* For a run that got another than it was begun with. This is stored when the run is finished. */
int record_set_environment(Record *record, const EnvInfo *env_info, Error *err);
void record_free(Record *record);
