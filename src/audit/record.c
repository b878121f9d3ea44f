#include "audit/record.h"

#include <string.h>
#include <sys/param.h>

#include "audit/tool_record.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "model/result_json.h"

#define MAX_RECORDED_EXCERPT_BYTES KIB(64)
#define MAX_RECORDED_DISPLAY_BYTES KIB(16)
#define MAX_RECORDED_STDIN_BYTES MIB(1)

/* Only the ends of a long stream are searched, with room to shrink to placeholders. */
#define SEARCHED_END_BYTES KIB(128)

/* So much of a secret, with its escapes, may stand at a cut and be too little to be found. */
#define CUT_MARGIN_BYTES KIB(1)

/* The fields of a result that go to its content whole. Checks and the error leave a short form. */
static const char *const content_fields[] = { "message",  "stdout_excerpt", "stderr_excerpt",
                                              "error",    "checks",         "assumptions",
                                              "unchecked" };

static json_t *redacted(const Redactor *secrets, Bytes text)
{
    AUTO(buffer_free) Buffer clean = { 0 };

    redact_request(secrets, text, &clean);
    return json_from_bytes(buffer_bytes(&clean));
}

static void redact_each(const Redactor *secrets, json_t *object, const char *list, const char *key)
{
    const json_t *items = json_object_get(object, list);

    for (size_t i = 0; i < json_array_size(items); i++)
        redact_output_within(secrets, json_object_get(json_array_get(items, i), key));
}

static json_t *redacted_list(const Redactor *secrets, const StrList *list)
{
    return redact_request_within(secrets, json_from_list(list));
}

/* A URL may hold a token, and is not recorded. The connections tell where it led. */
static json_t *inputs_to_json(const ExecSpec *spec, const Redactor *secrets)
{
    json_t *inputs = json_array();

    for (const Input *input = spec->inputs; input && input < spec->inputs + spec->input_count;
         input++) {
        bool is_known = *input->sha256.text;
        json_t *entry =
            json_pack("{so so ss? ss?}", "name", redacted(secrets, bytes_of(input->name)), "bytes",
                      is_known ? json_integer((json_int_t)input->bytes) : json_null(), "sha256",
                      is_known ? input->sha256.text : NULL, "file_id",
                      is_known && *input->file_id.text ? input->file_id.text : NULL);
        if (input->alias)
            json_object_set_new(entry, "alias", redacted(secrets, bytes_of(input->alias)));
        json_array_append_new(inputs, entry);
    }
    return inputs;
}

/* Of a list of NAME=VALUE. */
static json_t *names_to_json(const StrList *assignments)
{
    json_t *names = json_array();

    for (size_t i = 0; i < assignments->count; i++) {
        Bytes assignment = bytes_of(assignments->items[i]);
        json_array_append_new(names, json_from_bytes(bytes_split(&assignment, '=')));
    }
    return names;
}

static json_t *file_policy_to_json(const RunConfig *config, const EnvInfo *env_info)
{
    return json_pack("{so so so}", "mounts", names_to_json(env_info->mounts), "allowed_content",
                     json_from_list(&config->scan.allowed_kinds), "forbidden_types",
                     json_from_list(&config->scan.forbidden_types));
}

static json_t *setup_facts(const Record *record)
{
    const ExecSpec *spec = record->spec;
    const Redactor *secrets = record->secrets;

    return json_pack(
        "{ss so so ss ss ss so so so so so? s{so so} ss? ss? so*}", "language",
        spec_language_name(spec), "packages", redacted_list(secrets, &spec->packages), "accept",
        json_pack(spec->accepts_source ? "[s]" : "[]", "source"), "layout",
        layout_names[spec->layout], "code_sha256", sha256_of(spec->code).text, "stdin_sha256",
        sha256_of(spec->stdin_bytes).text, "env_names", names_to_json(&spec->env), "inputs",
        inputs_to_json(spec, secrets), "limits", result_limits_to_json(&spec->limits),
        "allowed_modules", redacted_list(secrets, &spec->allowed_modules), "working_dir",
        spec->working_dir ? redacted(secrets, bytes_of(spec->working_dir)) : NULL, "network",
        "allow", redacted_list(secrets, &spec->allowed_hosts), "endpoints",
        json_from_list(&spec->endpoints), "key_id",
        *record->request->key_id.text ? record->request->key_id.text : NULL, "replay_of",
        *record->request->replay_of.text ? record->request->replay_of.text : NULL, "edits_inputs",
        spec->edits_inputs ? json_true() : NULL);
}

static json_t *step_facts(const Id *session_id, const ExecSpec *spec)
{
    return json_pack("{ss so ss?}", "session_id", session_id->text, "step",
                     spec->step ? json_integer((json_int_t)spec->step) : json_null(),
                     "previous_run_id",
                     *spec->previous_run_id.text ? spec->previous_run_id.text : NULL);
}

static Bytes recorded_stdin(const ExecSpec *spec)
{
    return bytes_head(spec->stdin_bytes, MAX_RECORDED_STDIN_BYTES);
}

static char *setup_content(const Record *record)
{
    const ExecSpec *spec = record->spec;
    const char *expect = record->request->expect.json;

    return json_to_line(redact_request_within(
        record->secrets,
        json_pack("{so so so so* so*}", "args", json_from_list(&spec->args), "stdin",
                  json_from_bytes(recorded_stdin(spec)), "expect",
                  expect ? json_loads(expect, JSON_ALLOW_NUL, NULL) : json_null(), "tools",
                  spec->tools.size ? json_loads(spec->tools.data, JSON_ALLOW_NUL, NULL) : NULL,
                  "tools_are_global", spec->has_global_tools ? json_true() : NULL)));
}

static char *recorded_code(const Record *record)
{
    Buffer code = { 0 };

    redact_request(record->secrets, record->spec->code, &code);

    /* A NUL would end the column's text, and hide the rest of a script from whoever audits it. */
    for (char *nul = code.data; (nul = memchr(nul, '\0', code.size - (size_t)(nul - code.data)));)
        *nul = '\xFF';
    return buffer_take(&code);
}

/* All of a request that is searched for secrets. */
static uint64_t searched_bytes(const Record *record)
{
    const ExecSpec *spec = record->spec;
    uint64_t bytes = spec->code.size + spec->tools.size +
                     bytes_of(record->request->expect.json).size + recorded_stdin(spec).size +
                     strlist_bytes(&spec->args) + strlist_bytes(&spec->allowed_modules) +
                     strlist_bytes(&spec->allowed_hosts);

    for (size_t i = 0; i < spec->input_count; i++)
        bytes += strlen(spec->inputs[i].name);
    return bytes;
}

static char *describe_inventory(const void *context)
{
    const Inventory *inventory = context;

    return json_to_line(json_pack("{ss? so so}", "python", inventory->python_version, "packages",
                                  inventory_packages_to_json(&inventory->packages), "npm_packages",
                                  inventory_packages_to_json(&inventory->npm_packages)));
}

static void add_redacted_files(const Redactor *secrets, const StoredFiles *files,
                               StoredFiles *copies)
{
    for (size_t i = 0; i < files->count; i++) {
        StoredFile *copy = ARRAY_PUSH(copies->items, copies->count);
        Buffer name = { 0 };

        redact_request(secrets, bytes_of(files->items[i].name), &name);
        *copy = files->items[i];
        copy->name = buffer_take(&name);
        copy->media_type = alloc_string(copy->media_type);
    }
}

static StoredRun row_of(const Record *record)
{
    const RunRequest *request = record->request;

    return (StoredRun){
        .id = *record->id,
        .tenant = alloc_string(request->tenant),
        .user = bytes_to_string(bytes_of(record->spec->user)),
        .task_id = bytes_to_string(bytes_of(request->task_id)),
        .key_id = request->key_id,
        .created_ms = clock_unix_ms(),
    };
}

int record_set_environment(Record *record, const EnvInfo *env_info, Error *err)
{
    const Sha256 *digest = &env_info->inventory->digest;
    Sha256 inventory;

    if (store_add_inventory(record->store, digest, describe_inventory, env_info->inventory,
                            &inventory, err) < 0)
        return error_return(err);
    json_object_update_new(record->facts,
                           json_pack("{so so ss}", "environment",
                                     result_environment_to_json(env_info->name, digest),
                                     "file_policy", file_policy_to_json(record->config, env_info),
                                     INVENTORY_FACT, inventory.text));
    return 0;
}

int record_begin(Record *record, const EnvInfo *env_info, const StoredFiles *inputs, Error *err)
{
    AUTO(stored_run_free) StoredRun row = row_of(record);
    const Tenant *tenant = tenants_find(&record->config->tenants, row.tenant);

    if (record->secrets->values->count * searched_bytes(record) > MAX_SEARCHED_BYTES)
        return error_set(err, ERROR_INVALID, "env has too many values to keep out of so much code");

    record->facts = setup_facts(record);
    if (request_is_step(record->request))
        json_object_update_new(record->facts,
                               step_facts(&record->request->session_id, record->spec));
    if (tenant->has_vm)
        json_object_set_new(record->facts, "needs_vm", json_true());
    if (record_set_environment(record, env_info, err) < 0)
        return error_return(err);
    row.facts = json_to_line(json_incref(record->facts));
    if (store_retention(record->store)->content_ms) {
        row.code = recorded_code(record);
        row.setup = setup_content(record);
    }
    add_redacted_files(record->secrets, inputs, &record->inputs);
    return store_begin_run(record->store, &row, &record->inputs, tenant->storage_bytes, err);
}

/* Either cut may fall within a secret, whose piece no search would find. So its edge is dropped. */
static void redact_ends(const Redactor *secrets, Bytes whole, Buffer *out)
{
    AUTO(buffer_free) Buffer head = { 0 };
    AUTO(buffer_free) Buffer edge = { 0 };
    AUTO(buffer_free) Buffer tail = { 0 };
    Bytes end = bytes_tail(whole, SEARCHED_END_BYTES);

    redact_output(secrets, bytes_head(whole, SEARCHED_END_BYTES), &head);
    redact_output(secrets, bytes_head(end, CUT_MARGIN_BYTES), &edge);
    redact_output(secrets, end, &tail);
    buffer_append(out,
                  bytes_head(buffer_bytes(&head), head.size - MIN(head.size, CUT_MARGIN_BYTES)));
    buffer_append(out, bytes_of(SECRET_PLACEHOLDER));
    buffer_append(out, bytes_skip(buffer_bytes(&tail), MIN(edge.size, tail.size)));
}

/* A stream is cut only afterwards, or half a secret might be left standing at the cut. */
static json_t *redacted_excerpt(const Redactor *secrets, Bytes whole, uint64_t excerpt_bytes)
{
    AUTO(buffer_free) Buffer clean = { 0 };
    AUTO(buffer_free) Buffer excerpt = { 0 };

    if (whole.size > 2 * SEARCHED_END_BYTES)
        redact_ends(secrets, whole, &clean);
    else
        redact_output(secrets, whole, &clean);
    result_excerpt(buffer_bytes(&clean), excerpt_bytes, &excerpt);
    return json_from_bytes(buffer_bytes(&excerpt));
}

void record_redact_result(const Redactor *secrets, const RunResult *result, json_t *object)
{
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        json_object_set_new(object, result_excerpt_fields[stream],
                            redacted_excerpt(secrets, buffer_bytes(&result->report.streams[stream]),
                                             result->limits.excerpt_bytes));
    redact_output_within(secrets, json_object_get(object, "message"));
    redact_output_within(secrets, json_object_get(object, "error"));
    redact_each(secrets, object, "checks", "name");
    redact_each(secrets, object, "checks", "detail");
    redact_each(secrets, object, "checks", "difference");
    redact_output_within(secrets, json_object_get(object, "assumptions"));
    redact_output_within(secrets, json_object_get(object, "unchecked"));
    redact_each(secrets, object, "security_events", "detail");
    redact_each(secrets, object, "rejected_artifacts", "name");
    redact_each(secrets, object, "rejected_artifacts", "reason");

    /* Where a run went must stay on record, even if a value names that host among other things. */
    const json_t *connections = json_object_get(object, "connections");
    for (size_t i = 0; i < json_array_size(connections); i++)
        redact_request_within(secrets, json_object_get(json_array_get(connections, i), "host"));
}

/* Takes the content out of a result's JSON, and leaves its facts. */
static json_t *split_off_content(json_t *object, const RunResult *result)
{
    static const char *const hash_fields[] = { "stdout_sha256", "stderr_sha256" };
    json_t *content = json_object();

    for (size_t i = 0; i < ARRAY_SIZE(content_fields); i++) {
        json_object_set(content, content_fields[i], json_object_get(object, content_fields[i]));
        json_object_del(object, content_fields[i]);
    }
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        json_object_set_new(
            object, hash_fields[stream],
            json_string(sha256_of(buffer_bytes(&result->report.streams[stream])).text));

    json_t *checks = json_deep_copy(json_object_get(content, "checks"));
    json_t *error = json_deep_copy(json_object_get(content, "error"));
    for (size_t i = 0; i < json_array_size(checks); i++) {
        json_object_set_new(json_array_get(checks, i), "detail", json_string(""));
        json_object_del(json_array_get(checks, i), "difference");
    }
    json_object_set_new(error, "message", json_string(""));
    json_object_set_new(object, "checks", checks);
    json_object_set_new(object, "error", error);
    return content;
}

void record_redact_displays(const Redactor *secrets, const Outputs *outputs, json_t *displays)
{
    for (size_t i = 0, text = 0; i < json_array_size(displays); i++)
        if (json_text_at(json_array_get(displays, i), "text"))
            json_object_set_new(json_array_get(displays, i), "text",
                                redacted_excerpt(secrets,
                                                 buffer_bytes(&outputs->texts[text++].text),
                                                 MAX_RECORDED_DISPLAY_BYTES));
}

/* Text displays and a step's value are output, as the streams are, and are kept no more fully. */
static void split_off_displays(const Redactor *secrets, const RunResult *result, json_t *facts,
                               json_t *content)
{
    const Outputs *outputs = &result->outputs;
    json_t *bare = json_object_get(facts, "displays");
    json_t *displays = json_deep_copy(bare);

    record_redact_displays(secrets, outputs, displays);
    for (size_t i = 0; i < json_array_size(bare); i++)
        if (json_text_at(json_array_get(bare, i), "text"))
            json_object_set_new(json_array_get(bare, i), "text", json_string(""));
    json_object_set_new(content, "displays", displays);
    if (result->step)
        json_object_set_new(facts, "value", json_null());
    if (outputs->has_value)
        json_object_set_new(
            content, "value",
            redacted_excerpt(secrets, buffer_bytes(&outputs->value), result->limits.excerpt_bytes));
}

int record_finish(const Record *record, const RunResult *result, const StoredFiles *inputs,
                  Error *err)
{
    const Retention *retention = store_retention(record->store);
    AUTO(stored_run_free) StoredRun row = row_of(record);
    AUTO(stored_files_free) StoredFiles files = { 0 };
    const Redactor *secrets = record->secrets;
    RunResult shortened = *result;

    add_redacted_files(secrets, &result->outputs.artifacts, &files);
    add_redacted_files(secrets, &result->outputs.displays, &files);
    add_redacted_files(secrets, inputs, &files);
    shortened.outputs.artifacts = (StoredFiles){ files.items, result->outputs.artifacts.count };
    shortened.limits.excerpt_bytes = MIN(result->limits.excerpt_bytes, MAX_RECORDED_EXCERPT_BYTES);

    json_t *facts = result_to_json(&shortened);
    if (secrets->values->count)
        record_redact_result(secrets, &shortened, facts);

    json_auto_t *content = split_off_content(facts, result);
    if (result->step || result->outputs.text_count)
        split_off_displays(secrets, &shortened, facts, content);
    if (record->spec->tools.size)
        tool_record_add(secrets, buffer_bytes(record->tool_log), facts, content);
    if (spec_has_urls(record->spec))
        json_object_set_new(facts, "inputs", inputs_to_json(record->spec, secrets));
    if (result->report.was_piped_to)
        json_object_set_new(facts, "stdin_sha256", json_null());
    json_object_update_missing(facts, record->facts);
    row.outcome = alloc_string(outcome_name(result->outcome));
    row.facts = json_to_line(facts);
    row.result = retention->content_ms ? json_to_line(json_incref(content)) : NULL;
    return store_finish_run(record->store, &row, &record->inputs,
                            retention->files_ms ? &files : &(StoredFiles){ 0 }, err);
}

void record_free(Record *record)
{
    json_decref(record->facts);
    stored_files_free(&record->inputs);
}
