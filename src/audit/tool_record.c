#include "audit/tool_record.h"

#include "base/alloc.h"

/* A secret may also be a key or a number. The value is then kept as one text, marked as a part. */
static void redact_member(const Redactor *secrets, json_t *call, const char *key,
                          json_t *(*redact)(const Redactor *, json_t *))
{
    json_t *value = json_object_get(call, key);

    if (!value || !secrets->values->count)
        return;

    AUTO_FREE char *text = json_to_line(json_incref(redact(secrets, value)));
    json_auto_t *flat = redact(secrets, json_from_text(text));
    if (!bytes_equal(json_to_bytes(flat), text))
        json_object_set_new(call, key,
                            json_sprintf(SECRET_PART_PLACEHOLDER "%s", json_string_value(flat)));
}

void tool_record_shorten(json_t *calls)
{
    for (size_t i = 0; i < json_array_size(calls); i++) {
        json_object_del(json_array_get(calls, i), "input");
        json_object_del(json_array_get(calls, i), "output");
        json_object_del(json_array_get(calls, i), "error");
    }
}

void tool_record_add(const Redactor *secrets, Bytes log, json_t *facts, json_t *content)
{
    AUTO(buffer_free) Buffer text = { 0 };
    json_t *briefs = json_array();
    json_t *call;
    size_t i;

    buffer_append(&text, log.size ? log : bytes_of("["));
    buffer_append(&text, bytes_of("]"));

    json_t *calls = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    json_array_foreach (calls, i, call) {
        bool is_refused = bytes_equal(bytes_of(json_text_at(call, "status")), "refused");

        redact_member(secrets, call, "name", redact_output_within);
        redact_member(secrets, call, "input", redact_output_within);
        redact_member(secrets, call, "output", redact_request_within);
        redact_member(secrets, call, "error",
                      is_refused ? redact_output_within : redact_request_within);
        json_array_append_new(briefs, json_copy(call));
    }
    tool_record_shorten(briefs);
    json_object_set_new(facts, "tool_calls", briefs);
    json_object_set_new(content, "tool_calls", calls);
}

static bool are_alike(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* Returns false if that call was never answered. */
static bool answer_call(json_t *recorded, json_t *call)
{
    json_t *earlier;
    size_t i;

    json_array_foreach (recorded, i, earlier) {
        const char *key = json_object_get(earlier, "output") ? "output" : "error";

        if (!are_alike(earlier, call, "input_sha256") || !are_alike(earlier, call, "name"))
            continue;

        bool is_answered = json_object_set(call, key, json_object_get(earlier, key)) == 0;
        json_array_remove(recorded, i);
        return is_answered;
    }
    json_object_set_new(call, "error",
                        json_string("the run that is being replayed made no such call"));
    return true;
}

static int answer(void *recorded, json_t *calls, const Cancel *cancel, uint64_t deadline_ms)
{
    bool are_answered = true;

    (void)cancel, (void)deadline_ms;
    for (size_t i = 0; i < json_array_size(calls); i++)
        are_answered &= answer_call(recorded, json_array_get(calls, i));
    return are_answered ? 0 : -ERROR_TIMEOUT;
}

ToolProvider tool_record_provider(json_t *recorded)
{
    return (ToolProvider){ answer, recorded };
}
