#include "run/record.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "run/result_json.h"
#include "run/secrets.h"

#define MAX_RECORDED_EXCERPT_BYTES KIB(64)

/* Each secret takes a pass over the text, and that time is under none of the run's limits. */
#define MAX_SEARCHED_BYTES MIB(256)
#define SEARCHED_END_BYTES (2 * MAX_RECORDED_EXCERPT_BYTES)

static json_t *redacted(const StrList *secrets, Bytes text)
{
    AUTO(buffer_free) Buffer clean = { 0 };

    secrets_remove(secrets, text, &clean);
    return json_from_bytes(buffer_bytes(&clean));
}

static void redact_field(const StrList *secrets, json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    if (json_is_string(value))
        json_object_set_new(object, key, redacted(secrets, json_to_bytes(value)));
}

static void redact_each(const StrList *secrets, json_t *object, const char *list, const char *key)
{
    const json_t *items = json_object_get(object, list);

    for (size_t i = 0; i < json_array_size(items); i++)
        redact_field(secrets, json_array_get(items, i), key);
}

static json_t *expect_to_json(const Expect *expect, const StrList *secrets)
{
    json_t *given = expect->json ? json_loads(expect->json, JSON_ALLOW_NUL, NULL) : json_null();

    return secrets_remove_within(secrets, given);
}

static json_t *redacted_list(const StrList *secrets, const StrList *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, redacted(secrets, bytes_of(list->items[i])));
    return array;
}

/* A URL may hold a token, and its size is not known yet. The connections tell of both. */
static json_t *input_to_json(const Input *input, const StrList *secrets)
{
    return json_pack("{so so}", "name", redacted(secrets, bytes_of(input->name)), "bytes",
                     input->url ? json_null() : json_integer((json_int_t)input->bytes));
}

static json_t *setup_to_json(const RunRequest *request, const Habitat *habitat,
                             const StrList *secrets)
{
    json_t *env_names = json_array();
    json_t *inputs = json_array();
    json_t *limits = json_object();

    for (size_t i = 0; i < request->env.count; i++) {
        Bytes assignment = bytes_of(request->env.items[i]);
        json_array_append_new(env_names, json_from_bytes(bytes_split(&assignment, '=')));
    }
    for (size_t i = 0; i < request->input_count; i++)
        json_array_append_new(inputs, input_to_json(&request->inputs[i], secrets));
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        json_object_set_new(limits, spec->name,
                            json_integer((json_int_t)limit_get(&request->limits, spec)));

    return json_pack(
        "{ss ss ss so so so so so so so? so s{so}}", "language", language_names[request->language],
        "layout", layout_names[request->layout], "code_sha256",
        sha256_of(buffer_bytes(&request->code)).text, "args",
        redacted_list(secrets, &request->args), "env_names", env_names, "inputs", inputs, "limits",
        limits, "environment",
        result_environment_to_json(habitat->name, &habitat->inventory->digest), "allowed_modules",
        redacted_list(secrets, &request->allowed_modules), "working_dir",
        request->working_dir ? redacted(secrets, bytes_of(request->working_dir)) : NULL, "expect",
        expect_to_json(&request->expect, secrets), "network", "allow",
        redacted_list(secrets, &request->allowed_hosts));
}

/* All of a request that is searched for secrets. */
static uint64_t searched_bytes(const RunRequest *request)
{
    const StrList *lists[] = { &request->args, &request->allowed_modules, &request->allowed_hosts };
    uint64_t bytes = request->code.size + bytes_of(request->expect.json).size;

    for (size_t i = 0; i < request->input_count; i++)
        bytes += strlen(request->inputs[i].name);
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            bytes += strlen(lists[i]->items[j]);
    return bytes;
}

int record_begin(Store *store, const Id *id, const RunRequest *request, const Habitat *habitat,
                 const StrList *secrets, Error *err)
{
    AUTO(buffer_free) Buffer code = { 0 };

    if (secrets->count * searched_bytes(request) > MAX_SEARCHED_BYTES)
        return error_set(err, EINVAL, "env has too many values to keep out of so much code");

    AUTO_FREE char *setup = json_to_line(setup_to_json(request, habitat, secrets));
    secrets_remove(secrets, buffer_bytes(&request->code), &code);

    /* A NUL would end the column's text, and hide the rest of a script from whoever audits it. */
    for (char *nul = code.data; (nul = memchr(nul, '\0', code.size - (size_t)(nul - code.data)));)
        *nul = '\xFF';

    StoredRun row = {
        .id = *id,
        .tenant = (char *)request->tenant,
        .user = request->user ? request->user : "",
        .task_id = request->task_id ? request->task_id : "",
        .created_ms = clock_unix_ms(),
        .code = code.data,
        .setup = setup,
    };
    return store_begin_run(store, &row, err);
}

/* A stream is cut only afterwards, or half a secret might be left standing at the cut. */
static void redact_result(const StrList *secrets, const RunResult *result, json_t *object)
{
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        AUTO(buffer_free) Buffer clean = { 0 };
        AUTO(buffer_free) Buffer excerpt = { 0 };
        Bytes whole = buffer_bytes(&result->report.streams[stream]);
        Bytes head = bytes_head(whole, whole.size > 2 * SEARCHED_END_BYTES ? SEARCHED_END_BYTES
                                                                           : whole.size);

        secrets_remove(secrets, head, &clean);
        secrets_remove(secrets, bytes_tail(bytes_skip(whole, head.size), SEARCHED_END_BYTES),
                       &clean);
        result_excerpt(buffer_bytes(&clean), result->excerpt_bytes, &excerpt);
        json_object_set_new(object, result_excerpt_fields[stream],
                            json_from_bytes(buffer_bytes(&excerpt)));
    }
    redact_field(secrets, object, "message");
    redact_field(secrets, json_object_get(object, "error"), "message");
    redact_field(secrets, json_object_get(object, "error"), "type");
    redact_each(secrets, object, "checks", "name");
    redact_each(secrets, object, "checks", "detail");
    redact_each(secrets, object, "security_events", "detail");
    redact_each(secrets, object, "connections", "host");
    redact_each(secrets, object, "rejected_artifacts", "name");
}

static void add_redacted_files(const StrList *secrets, const StoredFiles *files,
                               StoredFiles *copies)
{
    for (size_t i = 0; i < files->count; i++) {
        StoredFile *copy = ARRAY_PUSH(copies->items, copies->count);
        Buffer name = { 0 };

        secrets_remove(secrets, bytes_of(files->items[i].name), &name);
        *copy = files->items[i];
        copy->name = buffer_take(&name);
        copy->media_type = alloc_string(copy->media_type);
    }
}

int record_finish(Store *store, const RunResult *result, const StrList *secrets, Error *err)
{
    AUTO(stored_files_free) StoredFiles files = { 0 };
    RunResult shortened = *result;

    add_redacted_files(secrets, &result->harvest.artifacts, &files);
    add_redacted_files(secrets, &result->harvest.displays, &files);
    shortened.harvest.artifacts = (StoredFiles){ files.items, result->harvest.artifacts.count };
    shortened.excerpt_bytes = MIN(result->excerpt_bytes, MAX_RECORDED_EXCERPT_BYTES);
    json_t *object = result_to_json(&shortened);
    if (secrets->count)
        redact_result(secrets, &shortened, object);

    AUTO_FREE char *text = json_to_line(object);
    return store_finish_run(store, &result->id, outcome_name(result->outcome), text, &files, err);
}

static json_t *result_of(const StoredRun *row)
{
    AUTO(result_free) RunResult interrupted = { .id = row->id };

    if (row->result)
        return json_loads(row->result, JSON_ALLOW_NUL, NULL);
    if (!row->outcome)
        return json_pack("{ss sn sn}", "run_id", row->id.text, "outcome", "next");

    result_conclude(&interrupted, OUTCOME_INTERRUPTED, "Cloche died before the run had ended.");
    return result_to_json(&interrupted);
}

int record_read(Store *store, const char *tenant, const Id *id, json_t **ret_record, Error *err)
{
    AUTO(stored_run_free) StoredRun row = { 0 };

    if (store_find_run(store, tenant, id, &row, err) < 0)
        return error_return(err);

    json_auto_t *record = result_of(&row);
    json_auto_t *setup = json_loads(row.setup, JSON_ALLOW_NUL, NULL);
    if (json_object_update(record, setup) < 0)
        return error_set(err, EBADMSG, "the record of run %s is damaged", id->text);

    json_object_set_new(record, "status", json_string(row.outcome ? "finished" : "running"));
    json_object_set_new(record, "tenant", json_from_text(row.tenant));
    json_object_set_new(record, "user", json_from_text(row.user));
    json_object_set_new(record, "task_id", json_from_text(row.task_id));
    json_object_set_new(record, "code", json_from_text(row.code));
    json_object_set_new(record, "created_at", json_from_time(row.created_ms));
    json_object_set_new(record, "finished_at", json_from_time(row.finished_ms));
    *ret_record = json_incref(record);
    return 0;
}
