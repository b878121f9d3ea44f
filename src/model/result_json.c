#include "model/result_json.h"

#include "model/packages.h"

const char *const result_excerpt_fields[] = { "stdout_excerpt", "stderr_excerpt" };

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *fault_to_json(const Fault *fault)
{
    if (!fault->type)
        return json_null();
    return json_pack("{so so so}", "type", json_from_text(fault->type), "message",
                     json_from_text(fault->message), "line",
                     fault->line ? count(fault->line) : json_null());
}

json_t *result_files_to_json(const StoredFiles *files)
{
    json_t *list = json_array();

    for (size_t i = 0; i < files->count; i++) {
        const StoredFile *file = &files->items[i];
        json_array_append_new(list,
                              json_pack("{ss ss so ss ss}", "name", file->name, "file_id",
                                        file->id.text, "bytes", count(file->bytes), "media_type",
                                        file->media_type, "sha256", file->sha256.text));
    }
    return list;
}

json_t *result_displays_to_json(const Outputs *outputs)
{
    const StoredFiles *images = &outputs->displays;
    json_t *list = json_array();

    for (size_t image = 0, text = 0; image < images->count || text < outputs->text_count;) {
        const TextDisplay *next = text < outputs->text_count ? &outputs->texts[text] : NULL;

        if (next && (image == images->count || next->images_before <= image)) {
            json_array_append_new(list, json_pack("{ss so}", "media_type", next->media_type, "text",
                                                  json_from_bytes(buffer_bytes(&next->text))));
            text++;
        } else {
            json_array_append_new(list, json_pack("{ss ss}", "media_type",
                                                  images->items[image].media_type, "file_id",
                                                  images->items[image].id.text));
            image++;
        }
    }
    return list;
}

json_t *result_limits_to_json(const Limits *limits)
{
    json_t *object = json_object();

    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        json_object_set_new(object, spec->name, count(limit_get(limits, spec)));
    return object;
}

static json_t *connections_to_json(const ConnectionList *connections)
{
    json_t *list = json_array();

    for (size_t i = 0; i < connections->count; i++) {
        const Connection *entry = &connections->items[i];
        const char *status = entry->verdict == EGRESS_CONNECTED ? "connected" : "failed";
        json_array_append_new(
            list,
            json_pack("{so so so ss so so}", "host", json_from_text(entry->host), "port",
                      count(entry->port), "address",
                      *entry->address ? json_from_text(entry->address) : json_null(), "status",
                      egress_verdict_reason(entry->verdict) ? "refused" : status, "sent_bytes",
                      count(entry->sent_bytes), "received_bytes", count(entry->received_bytes)));
    }
    return list;
}

json_t *result_environment_to_json(const char *name, const Sha256 *digest)
{
    return name ? json_pack("{ss ss}", "name", name, "digest", digest->text) : json_null();
}

static json_t *rejected_to_json(const Outputs *outputs)
{
    json_t *list = json_array();

    for (size_t i = 0; i < outputs->rejected_count; i++) {
        const RejectedFile *file = &outputs->rejected[i];
        json_array_append_new(list, json_pack("{ss ss ss}", "name", file->name, "code",
                                              rejection_names[file->rejection.code], "reason",
                                              file->rejection.reason));
    }
    return list;
}

json_t *result_unchecked_to_json(const StoredFiles *artifacts, const Caveats *caveats)
{
    json_t *list = json_array();

    for (size_t i = 0; i < artifacts->count; i++) {
        const char *name = artifacts->items[i].name;
        const StrList *unread;

        if (caveats_is_unchecked(caveats, name, &unread))
            json_array_append_new(list, json_pack("{ss so?}", "artifact", name, "columns",
                                                  unread ? json_from_list(unread) : NULL));
    }
    return list;
}

static json_t *events_to_json(const EventList *events)
{
    static const char *const kinds[] = { "network", "filesystem", "syscall" };
    static const char *const sources[] = { "kernel", "proxy", "program" };
    json_t *list = json_array();

    for (size_t i = 0; i < events->count; i++) {
        const Event *event = &events->items[i];
        json_array_append_new(list, json_pack("{ss ss ss}", "kind", kinds[event->kind], "source",
                                              sources[event->source], "detail", event->detail));
    }
    return list;
}

static json_t *usage_to_json(const RunResult *result)
{
    const ExitInfo *ending = &result->report.ending;

    return json_pack("{so so so so}", "wall_ms", count((ending->wall_us + 999) / 1000), "cpu_ms",
                     count((ending->cpu_us + 999) / 1000), "peak_memory_bytes",
                     count(ending->peak_memory_bytes), "queued_ms", count(result->queued_ms));
}

json_t *result_isolation_to_json(const Isolation *isolation)
{
    if (!isolation->memory) /* no sandbox was made */
        return json_null();
    bool is_vm = bytes_equal(bytes_of(isolation->mode), ISOLATION_VM);
    return json_pack("{ss ss si sb so*}", "mode", isolation->mode, "memory", isolation->memory,
                     "landlock_abi", isolation->landlock_abi, "warm", isolation->warm, "emulated",
                     is_vm ? json_boolean(isolation->is_emulated) : NULL);
}

static void add_streams(json_t *object, const RunResult *result)
{
    const Buffer *streams = result->report.streams;
    bool truncated = result->report.ending.cause == KILLED_FOR_OUTPUT;

    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        AUTO(buffer_free) Buffer text = { 0 };
        truncated |=
            result_excerpt(buffer_bytes(&streams[stream]), result->limits.excerpt_bytes, &text);
        json_object_set_new(object, result_excerpt_fields[stream],
                            json_stringn_nocheck(text.data, text.size));
    }
    json_object_set_new(object, "stdout_bytes", count(streams[STREAM_STDOUT].size));
    json_object_set_new(object, "stderr_bytes", count(streams[STREAM_STDERR].size));
    json_object_set_new(object, "truncated", json_boolean(truncated));
}

static void add_step(json_t *object, const RunResult *result)
{
    AUTO(buffer_free) Buffer value = { 0 };
    SessionState state = result->report.session_state;

    result_excerpt(buffer_bytes(&result->outputs.value), result->limits.excerpt_bytes, &value);
    json_object_update_new(
        object,
        json_pack("{ss so so sb sb sb so}", "session_id", result->session_id.text, "step",
                  count(result->step), "value",
                  result->outputs.has_value ? json_from_bytes(buffer_bytes(&value)) : json_null(),
                  "rolled_back", state == SESSION_ROLLED_BACK, "session_lost",
                  state == SESSION_LOST, "variables_lost", result->report.variables_lost,
                  "files_as_of", json_from_time(result->files_as_of_ms)));
}

json_t *result_to_json(const RunResult *result)
{
    json_t *object = json_object();
    int signal = result_signal(result);

    json_object_set_new(object, "run_id", json_string(result->id.text));
    json_object_set_new(object, "outcome", json_string(outcome_name(result->outcome)));
    json_object_set_new(object, "next", json_string(outcome_next(result->outcome)));
    json_object_set_new(object, "message", json_from_text(result->message));
    json_object_set_new(object, "exit_code",
                        result->ran ? json_integer(result_exit_code(result)) : json_null());
    json_object_set_new(object, "signal", signal ? json_integer(signal) : json_null());
    json_object_set_new(object, "timed_out", json_boolean(result_timed_out(result)));
    add_streams(object, result);
    json_object_set_new(object, "error", fault_to_json(&result->fault));
    json_object_set_new(object, "artifacts", result_files_to_json(&result->outputs.artifacts));
    json_object_set_new(object, "rejected_artifacts", rejected_to_json(&result->outputs));
    json_object_set_new(object, "displays", result_displays_to_json(&result->outputs));
    json_object_set_new(object, "checks", checks_to_json(&result->checks));
    json_object_set_new(object, "verified_by", json_string(verified_by_names[result->verified_by]));
    json_object_set_new(object, "assumptions", caveats_assumptions_to_json(&result->caveats));
    json_object_set_new(object, "unchecked",
                        result_unchecked_to_json(&result->outputs.artifacts, &result->caveats));
    json_object_set_new(object, "security_events", events_to_json(&result->report.events));
    json_object_set_new(object, "connections", connections_to_json(&result->report.connections));
    json_object_set_new(
        object, "environment",
        result_environment_to_json(result->environment, &result->environment_digest));
    json_object_set_new(object, "added_packages",
                        packages_lock_to_json(&result->report.added_packages));
    json_object_set_new(object, "resource_usage", usage_to_json(result));
    json_object_set_new(object, "isolation", result_isolation_to_json(&result->isolation));
    if (result->step)
        add_step(object, result);
    return object;
}
