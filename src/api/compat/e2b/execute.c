/* E2B's POST /execute: a step, answered in lines of JSON. */
#include <string.h>

#include "api/compat/e2b/routes.h"
#include "api/streamed_run.h"
#include "artifact/displays.h"
#include "base/alloc.h"
#include "base/base64.h"
#include "base/clock.h"
#include "base/field.h"
#include "model/request_json.h"
#include "model/result_json.h"
#include "sandbox/layout.h"
#include "session/control.h"

static const struct {
    const char *media_type;
    const char *field;
} forms[] = {
    { "text/plain", "text" },
    { "text/html", "html" },
    { "text/markdown", "markdown" },
    { "text/latex", "latex" },
    { "image/svg+xml", "svg" },
    { "image/png", "png" },
    { "image/jpeg", "jpeg" },
    { "application/json", "json" },
    { MEDIA_TYPE_DATA, "data" },
    { MEDIA_TYPE_CHART, "chart" },
    { "application/javascript", "javascript" },
    { "application/pdf", "pdf" },
};

/* The JavaScript client decodes each network chunk by itself, so no character may span two. */
static void add_line(Buffer *wire, const json_t *line)
{
    json_append(wire, line, JSON_COMPACT | JSON_ENSURE_ASCII);
    buffer_append(wire, bytes_of("\n"));
}

/* A client's timeout is the time that it waits for a line, so silence has to stay silence. */
static void add_event(Buffer *wire, const char *name, json_t *taken)
{
    json_auto_t *data = taken;

    for (size_t i = 0; i < json_array_size(data); i++)
        add_line(wire, json_array_get(data, i));
    if (!json_is_object(data))
        return;
    json_object_set_new(data, "type", json_string(name));
    json_object_set_new(data, "timestamp", json_integer((json_int_t)clock_unix_ms() * 1000000));
    add_line(wire, data);
}

static json_t *parse(Bytes text)
{
    return json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static json_t *content_of(Store *store, const json_t *display)
{
    AUTO(buffer_free) Buffer image = { 0 };
    json_t *text = json_object_get(display, "text");
    StoredFile file = { .bytes = MAX_REQUEST_BYTES };

    if (!text) {
        id_parse(json_text_at(display, "file_id"), &file.id);
        return store_read_bytes(store, &file, &image) ? base64_to_json(buffer_bytes(&image)) : NULL;
    }

    json_t *parsed = strstr(json_text_at(display, "media_type"), "json")
                         ? parse((Bytes){ json_string_value(text), json_string_length(text) })
                         : NULL;
    return parsed ? parsed : json_incref(text);
}

static const char *field_of(const char *media_type)
{
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
        if (strcmp(forms[i].media_type, media_type) == 0)
            return forms[i].field;
    return NULL;
}

/* Of two that have one media type, the first stays. */
static void add_form(json_t *line, const char *media_type, json_t *content)
{
    const char *field = field_of(media_type);

    if (!field && !json_object_get(line, "extra"))
        json_object_set_new(line, "extra", json_object());

    json_t *holder = field ? line : json_object_get(line, "extra");
    if (!json_object_get(holder, field ? field : media_type))
        json_object_set(holder, field ? field : media_type, content);
}

/* The operator may have forbidden a type, so one that has a file of its own is no extra. */
static void add_extras(json_t *line, json_t *extras)
{
    const char *media_type;
    json_t *content;

    json_object_foreach (extras, media_type, content) {
        bool is_typed = bytes_equal_any(bytes_of(media_type),
                                        WORDS("application/javascript", "application/pdf"));
        if (is_typed ? json_is_string(content) : !field_of(media_type))
            add_form(line, media_type, content);
    }
}

static void add_further_form(json_t *line, const FurtherForm *form)
{
    Bytes text = buffer_bytes(&form->text);
    json_auto_t *content = strstr(form->media_type, "json") ? parse(text) : json_from_bytes(text);
    bool takes_object =
        bytes_equal_any(bytes_of(form->media_type), WORDS(MEDIA_TYPE_DATA, MEDIA_TYPE_CHART));

    if (strcmp(form->media_type, MEDIA_TYPE_EXTRA) == 0)
        add_extras(line, content);
    else if (content && (!takes_object || json_is_object(content)))
        add_form(line, form->media_type, content);
}

static json_t *new_result(bool is_main)
{
    return json_pack("{ss sb}", "type", "result", "is_main_result", is_main);
}

/* E2B gives a string's text without its quotes, but with its escapes. */
static Bytes without_quotes(Bytes text)
{
    bool is_quoted = text.size >= 2 && (*text.data == '\'' || *text.data == '"') &&
                     text.data[text.size - 1] == *text.data;

    return is_quoted ? (Bytes){ text.data + 1, text.size - 2 } : text;
}

static void add_results(json_t *lines, Store *store, const Outputs *outputs)
{
    json_auto_t *displays = result_displays_to_json(outputs);
    json_auto_t *main_result = new_result(true);
    bool places_hold = outputs->images_found == outputs->displays.count;
    size_t count = json_array_size(displays);
    size_t main_place = outputs->has_value && places_hold ? outputs->value_display : 0;

    json_object_set_new(main_result, "text",
                        json_from_bytes(without_quotes(buffer_bytes(&outputs->value))));
    for (size_t i = 0; i < count; i++) {
        const json_t *display = json_array_get(displays, i);
        json_auto_t *content = content_of(store, display);
        json_t *line = i + 1 == main_place ? json_incref(main_result) : new_result(false);

        add_form(line, json_text_at(display, "media_type"), content);
        json_array_append_new(lines, line);
    }
    for (size_t i = 0; i < outputs->form_count; i++) {
        const FurtherForm *form = &outputs->forms[i];

        if (!form->display)
            add_further_form(main_result, form);
        else if (places_hold && form->display <= count)
            add_further_form(json_array_get(lines, form->display - 1), form);
    }
    if (outputs->has_value && (!main_place || main_place > count))
        json_array_append(lines, main_result);
}

/* What is no exception is named by its outcome. The message says what became of the variables. */
static json_t *error_of(const RunResult *result)
{
    const Fault *fault = &result->fault;
    bool is_raised = fault->type && result->report.session_state == SESSION_KEPT;
    const Buffer *traceback = &result->outputs.traceback;
    const Buffer *whole = &result->outputs.error_message;
    Bytes message = whole->size ? buffer_bytes(whole) : bytes_of(fault->message);

    return json_pack(
        "{ss so so so}", "type", "error", "name",
        json_from_text(is_raised ? fault->type : outcome_name(result->outcome)), "value",
        json_from_bytes(is_raised ? message : bytes_of(result->message)), "traceback",
        json_from_bytes(traceback->size ? buffer_bytes(traceback) : bytes_of(result->message)));
}

/* Clients learn that a sandbox was killed from a reply that breaks off. */
static json_t *render(Store *store, const RunResult *result)
{
    if (result->report.session_state == SESSION_LOST && result->outcome == OUTCOME_CANCELLED)
        return NULL;

    json_t *lines = json_array();
    add_results(lines, store, &result->outputs);
    if (result->outcome != OUTCOME_OK)
        json_array_append_new(lines, error_of(result));
    json_array_append_new(lines, json_pack("{ss}", "type", "end_of_execution"));
    return lines;
}

/* One that the operator has defined keeps no variables, so it needs no context. */
static bool choose_defined_language(const HttpRequest *http, const json_t *body, RunRequest *step)
{
    const char *name = json_text_at(body, "language");

    if (!name || !json_is_absent(json_object_get(body, "context_id")) ||
        !defined_languages_find(&http->config->languages, name))
        return false;
    request_set_language(step, name);
    step->scope.name = alloc_printf("language-%s", name);
    step->scope.folder = alloc_string(SANDBOX_SESSION_HOME);
    return true;
}

typedef struct Counting {
    const StepScope *scope;
    json_int_t count;
} Counting;

/* Calls are counted by scope, so a context that is restarted begins again. */
static int count_execution(void *context, json_t *attachment, Error *err)
{
    Counting *counting = context;
    const StepScope *scope = counting->scope;
    const json_t *before = json_object_get(attachment, "execution_counts");
    json_t *counts = json_object();

    (void)err;
    for (size_t i = 0; i < scope->living.count; i++)
        json_object_set(counts, scope->living.items[i],
                        json_object_get(before, scope->living.items[i]));
    counting->count = json_integer_value(json_object_get(before, scope->name)) + 1;
    json_object_set_new(counts, scope->name, json_integer(counting->count));
    json_object_set_new(attachment, "execution_counts", counts);
    return 0;
}

static int choose_scope(const HttpRequest *http, const json_t *body, RunRequest *step,
                        json_int_t *ret_count, Error *err)
{
    SessionRef ref = http_session(http, &http->session_id);
    Counting counting = { &step->scope, 1 };

    if (!choose_defined_language(http, body, step) &&
        (e2b_choose_context(http, body, step, err) < 0 ||
         control_edit_attachment(&ref, count_execution, &counting, err) < 0))
        return error_return(err);
    *ret_count = counting.count;
    return 0;
}

static int admit(HttpRequest *http, StreamedRun **ret_job, json_int_t *ret_count, Error *err)
{
    AUTO(request_free) RunRequest step = request_new_step(&http->session_id);
    json_auto_t *body = NULL;

    http_set_caller(http, &step);
    if (e2b_parse_body(http, &body, err) < 0)
        return error_return(err);

    json_t *variables = json_object_get(body, "env_vars");
    if (field_buffer("code", json_object_get(body, "code"), &step.code, err) < 0 ||
        (!json_is_absent(variables) && request_parse_field("env", variables, &step, err) < 0) ||
        choose_scope(http, body, &step, ret_count, err) < 0)
        return error_return(err);
    return streamed_run_admit(http, &step, ret_job, err);
}

Reply e2b_execute(HttpRequest *http)
{
    static const Framing framing = { "application/x-ndjson", .add_event = add_event };
    StreamedRun *job;
    json_int_t count = 0;
    Error err;

    if (admit(http, &job, &count, &err) < 0)
        return http_fail(http, &err);
    job->joins_lines = true; /* R writes a line in pieces, and clients keep each piece apart */
    return streamed_run_answer(http, job, &framing, render,
                               json_pack("[{ss sI ss}]", "type", "number_of_executions",
                                         "execution_count", count, "run_id", job->id.text));
}
