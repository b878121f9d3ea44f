/* POST /execute, as ECHO's Python worker answers it. docs/integrations/echo.md has the contract. */
#include "api/compat/compat.h"
#include "api/routes.h"
#include "base/alloc.h"
#include "base/base64.h"

enum { DEFAULT_TIMEOUT_SECONDS = 30 };

static json_t *reply_of(const char *status, json_t *output, json_t *error)
{
    return json_pack("{ss so so}", "status", status, "output", output, "error", error);
}

static int read_request(const HttpRequest *http, const json_t *body, RunRequest *request,
                        Error *err)
{
    const json_t *code = json_object_get(body, "code");
    const json_t *timeout = json_object_get(body, "timeout");
    const char *user = http_header(http, "X-OpenWebUI-User-Id");
    double seconds = DEFAULT_TIMEOUT_SECONDS;

    const char *other = json_object_get(body, "command") ? "command" : "file_path";
    if (json_is_absent(code) && json_object_get(body, other))
        return error_set(err, ERROR_INVALID,
                         "a request with %s belongs to a later protocol, which Cloche does not "
                         "speak; send the code itself as \"code\"",
                         other);
    if (!json_is_absent(code) && !json_is_string(code))
        return error_set(err, ERROR_INVALID, "code must be a string");
    if (compat_read_seconds(timeout, &seconds, err) < 0)
        return error_return(err);

    *request = compat_request(http, LANGUAGE_PYTHON,
                              json_is_string(code) ? json_to_bytes(code) : bytes_of(""), seconds);
    request->user = alloc_optional(user);
    return 0;
}

static json_t *plots_of(const HttpRequest *http, const StoredFiles *displays)
{
    json_t *plots = json_array();

    for (size_t i = 0; i < displays->count; i++) {
        AUTO(buffer_free) Buffer png = { 0 };
        if (store_read_bytes(runner_store(http->runner), &displays->items[i], &png))
            json_array_append_new(plots, base64_to_json(buffer_bytes(&png)));
    }
    return plots;
}

static json_t *render(const RunResult *result, const json_t *timeout)
{
    json_t *output = compat_stdout(result);
    bool has_errors = result->report.streams[STREAM_STDERR].size > 0;
    AUTO(buffer_free) Buffer text = { 0 };

    if (result_timed_out(result) && result->outcome != OUTCOME_DENIED) {
        buffer_printf(&text, "Timeout (");
        if (json_is_absent(timeout))
            buffer_printf(&text, "%d", DEFAULT_TIMEOUT_SECONDS);
        else
            compat_python_text(timeout, &text);
        buffer_printf(&text, "s).");
        return reply_of("error", output, json_from_bytes(buffer_bytes(&text)));
    }

    int exit_code = result_exit_code(result);
    bool stopped = compat_was_stopped(result);
    if (!stopped && result->fault.type)
        return reply_of("critical_error", output,
                        compat_stderr(result, has_errors ? NULL : result->message));
    if (stopped || (exit_code && !result->fault.orderly))
        return reply_of("critical_error", output, compat_stderr(result, result->message));
    return reply_of(exit_code || has_errors ? "error" : "success", output,
                    compat_stderr(result, exit_code && !has_errors ? result->message : NULL));
}

/* Its clients throw away any reply but a 200, so only a request to try again has another status. */
static Reply refuse(HttpRequest *http, const Error *err)
{
    unsigned status = http_status_of(err);
    bool may_retry = status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE;

    return http_send_json(http, may_retry ? status : MHD_HTTP_OK,
                          reply_of("error", json_string(""), json_from_text(err->message)));
}

Reply echo_execute(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    json_auto_t *body = NULL;
    Error err;

    if (json_parse_request(buffer_bytes(&http->body), &body, &err) < 0 ||
        read_request(http, body, &request, &err) < 0 || http_run(http, &request, &result, &err) < 0)
        return refuse(http, &err);

    json_t *reply = render(&result, json_object_get(body, "timeout"));
    if (result.outputs.displays.count)
        json_object_set_new(reply, "plots", plots_of(http, &result.outputs.displays));
    return http_send_json(http, MHD_HTTP_OK, reply);
}
