#include "runner/tool_calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "base/sha256.h"
#include "model/json_schema.h"

enum {
    MAX_INPUT_DEPTH = 64,
    MAX_VALIDATION_STEPS = 30000000, /* about a second's worth, for the whole run */
};

static bool is_deeper_than(json_t *value, unsigned levels)
{
    bool is_deeper = levels == 0;
    const char *key;
    json_t *member;

    for (size_t i = 0; !is_deeper && i < json_array_size(value); i++)
        is_deeper = is_deeper_than(json_array_get(value, i), levels - 1);
    json_object_foreach (value, key, member)
        is_deeper = is_deeper || is_deeper_than(member, levels - 1);
    return is_deeper;
}

static bool has_room(const ToolCalls *tool_calls, Bytes text, size_t values)
{
    return tool_calls->log.size + text.size <= tool_calls->max_bytes &&
           tool_calls->values + values <= MAX_TOOL_CALLS_VALUES;
}

static int refuse_size(const ToolCalls *tool_calls, Error *err)
{
    return error_set(err, ERROR_TOO_LARGE,
                     "this run's tool calls and their results are over %s or %d JSON values",
                     quantity_format(tool_calls->max_bytes, UNIT_BYTES).text,
                     MAX_TOOL_CALLS_VALUES);
}

static int check_count(const ToolCalls *tool_calls, size_t more, Error *err)
{
    if (tool_calls->count + more <= tool_calls->spec->limits.tool_calls)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "a run may make %" PRIu64 " tool calls (limits.tool_calls)",
                     tool_calls->spec->limits.tool_calls);
}

/* Gives [{"id", "name", "input", "input_sha256"}]. What is refused here goes on no record. */
static int parse_calls(ToolCalls *tool_calls, Bytes text, json_t *calls, Error *err)
{
    json_auto_t *root = NULL;

    if (check_count(tool_calls, 1, err) < 0)
        return error_return(err);
    if (text.size > MAX_TOOL_INPUT_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the arguments are over 4 MiB as JSON");
    if (!has_room(tool_calls, text, json_count_values(text)))
        return refuse_size(tool_calls, err);
    if (json_parse_request(text, &root, err) < 0)
        return error_wrap(err, "the arguments can't be sent");

    const json_t *given = json_object_get(root, "calls");
    if (check_count(tool_calls, json_array_size(given), err) < 0)
        return error_return(err);
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *name = json_text_at(json_array_get(given, i), "name");
        json_t *input = json_object_get(json_array_get(given, i), "input");
        AUTO(buffer_free) Buffer sorted = { 0 };

        if (!name || !json_is_object(input) || is_deeper_than(input, MAX_INPUT_DEPTH))
            return error_set(err, ERROR_INVALID,
                             "a tool takes an object of arguments, at most %d levels deep",
                             MAX_INPUT_DEPTH);
        json_append(&sorted, input, JSON_COMPACT | JSON_SORT_KEYS);
        json_array_append_new(
            calls,
            json_pack("{so so sO ss}", "id",
                      json_sprintf("call_%" PRIu64, tool_calls->count + i + 1), "name",
                      json_from_bytes(bytes_head(bytes_of(name), MAX_TOOL_NAME_BYTES + 1)), "input",
                      input, "input_sha256", sha256_of(buffer_bytes(&sorted)).text));
    }
    tool_calls->count += json_array_size(calls);
    return 0;
}

static int check_call(ToolCalls *tool_calls, const json_t *call, Error *err)
{
    const char *name = json_text_at(call, "name");
    uint64_t steps_left = MAX_VALIDATION_STEPS - tool_calls->validation_steps;

    if (!tool_calls->schemas)
        tool_calls->schemas = tool_set_schemas(tool_calls->spec->tools);

    json_t *schema = json_object_get(tool_calls->schemas, name);
    if (!schema)
        return error_set(err, ERROR_INVALID, "there is no tool named %s", name);

    int status =
        json_schema_validate("input", schema, json_object_get(call, "input"), &steps_left, err);
    tool_calls->validation_steps = MAX_VALIDATION_STEPS - steps_left;
    return status < 0 ? error_wrap(err, "%s", name) : 0;
}

static void set_error(json_t *call, const char *status, const Error *err)
{
    json_object_del(call, "output");
    json_object_set_new(call, "error", json_from_text(err->message));
    json_object_set_new(call, "status", json_string(status));
}

/* The time in the queue afterwards is not the caller's. Returns false if the run is to stop. */
static bool ask_provider(ToolCalls *tool_calls, json_t *calls)
{
    uint64_t began_us = clock_read_us(CLOCK_MONOTONIC);
    uint64_t limit_ms = tool_calls->spec->limits.tool_wait_ms;
    uint64_t deadline_ms = began_us / 1000 + limit_ms - MIN(limit_ms, tool_calls->waited_us / 1000);

    queue_park(tool_calls->queue_entry);

    int status = tool_calls->provider.answer(tool_calls->provider.context, calls,
                                             tool_calls->cancel, deadline_ms);
    tool_calls->waited_us += clock_read_us(CLOCK_MONOTONIC) - began_us;
    tool_calls->has_timed_out = status == -ERROR_TIMEOUT;
    return status == 0 && queue_resume(tool_calls->queue_entry, tool_calls->cancel) == 0;
}

static void add_to_log(ToolCalls *tool_calls, json_t *call)
{
    AUTO(buffer_free) Buffer entry = { 0 };
    Error err;

    if (!json_object_get(call, "status"))
        json_object_set_new(call, "status",
                            json_string(json_object_get(call, "output")  ? "ok"
                                        : json_object_get(call, "error") ? "error"
                                                                         : "unanswered"));
    json_write(&entry, call);
    if (!has_room(tool_calls, buffer_bytes(&entry), json_count_values(buffer_bytes(&entry)))) {
        refuse_size(tool_calls, &err);
        set_error(call, "error", &err);
        entry.size = 0;
        json_write(&entry, call);
    }
    tool_calls->values += json_count_values(buffer_bytes(&entry));
    buffer_append(&tool_calls->log, bytes_of(tool_calls->log.size ? "," : "["));
    buffer_append(&tool_calls->log, buffer_bytes(&entry));
}

ToolAnswer tool_calls_answer(void *context, Bytes text, Buffer *ret_results)
{
    ToolCalls *tool_calls = context;
    json_auto_t *calls = json_array();
    json_auto_t *valid = json_array();
    json_t *call;
    Error err;
    size_t i;

    if (parse_calls(tool_calls, text, calls, &err) < 0) {
        json_auto_t *refusal = json_pack("{so}", "error", json_from_text(err.message));
        json_write(ret_results, refusal);
        return TOOLS_REFUSED;
    }
    json_array_foreach (calls, i, call) {
        if (check_call(tool_calls, call, &err) < 0)
            set_error(call, "refused", &err);
        else
            json_array_append(valid, call);
    }

    ToolAnswer answer = TOOLS_REFUSED;
    if (json_array_size(valid))
        answer = ask_provider(tool_calls, valid) ? TOOLS_ANSWERED : TOOLS_CANCELLED;
    json_array_foreach (calls, i, call) {
        add_to_log(tool_calls, call);
        json_object_del(call, "input");
    }
    json_write(ret_results, calls);
    return answer;
}

void tool_calls_free(ToolCalls *tool_calls)
{
    json_decref(tool_calls->schemas);
    buffer_free(&tool_calls->log);
}
