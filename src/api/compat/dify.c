/* /v1/sandbox, as Dify's own sandbox answers it. docs/integrations/dify.md has the contract. */
#include "api/compat/compat.h"
#include "api/routes.h"
#include "base/alloc.h"
#include "base/field.h"

static const char *const languages[] = {
    [LANGUAGE_PYTHON] = "python3", [LANGUAGE_JAVASCRIPT] = "nodejs", NULL
};

static Reply succeed(HttpRequest *http, json_t *data)
{
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{si ss so}", "code", 0, "message", "success", "data", data));
}

/* Dify knows overload as a 503. */
static Reply refuse(HttpRequest *http, const Error *err)
{
    unsigned status = err->kind == ERROR_BUSY ? MHD_HTTP_SERVICE_UNAVAILABLE : http_status_of(err);

    return http_send_json(http, status,
                          json_pack("{si so sn}", "code", -(int)status, "message",
                                    json_from_text(err->message), "data"));
}

/* `preload` only gets imports in ahead of that sandbox's filter, which is of no use here. */
static int read_request(const HttpRequest *http, RunRequest *request, Error *err)
{
    json_auto_t *body = NULL;

    if (json_parse_request(buffer_bytes(&http->body), &body, err) < 0)
        return error_return(err);

    int language = field_choice("language", json_object_get(body, "language"), languages, err);
    if (language < 0 ||
        field_buffer("code", json_object_get(body, "code"), &request->code, err) < 0)
        return error_return(err);

    request->language = (Language)language;
    request->limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    http_set_caller(http, request);
    if (json_is_true(json_object_get(body, "enable_network")))
        runner_add_default_hosts(http->runner, request);
    return 0;
}

/* Any text at all fails the node, so a warning is none. */
static json_t *describe_failure(const RunResult *result)
{
    bool has_traceback = result->outcome == OUTCOME_CODE_ERROR && result->fault.type &&
                         result->report.streams[STREAM_STDERR].size;
    AUTO_FREE char *timeout = alloc_printf("error: timeout\n%s", result->message);

    if (result->outcome == OUTCOME_TIMEOUT)
        return json_from_text(timeout);
    if (compat_return_code(result) == 0)
        return json_string("");
    return compat_stderr(result, has_traceback ? "" : result->message);
}

Reply dify_run(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    Error err;

    if (read_request(http, &request, &err) < 0 || http_run(http, &request, &result, &err) < 0)
        return refuse(http, &err);
    return succeed(http, json_pack("{so so so si}", "stdout", compat_stdout(&result), "stderr",
                                   compat_stderr(&result, NULL), "error", describe_failure(&result),
                                   "exit_code", compat_return_code(&result)));
}

Reply dify_list_dependencies(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(inventory_free) Inventory inventory = { 0 };
    Error err;

    int language = field_choose("language", languages, http_argument(http, "language").data, &err);
    if (language < 0)
        return refuse(http, &err);

    http_set_caller(http, &request);
    request.language = (Language)language;
    if (runner_validate(http->runner, &request, &inventory, &err) < 0)
        return refuse(http, &err);

    const StrList *packages =
        language_spec(request.language)->uses_npm ? &inventory.npm_packages : &inventory.packages;
    json_t *list = json_array();
    for (size_t i = 0; i < packages->count; i++) {
        Bytes version = bytes_of(packages->items[i]);
        Bytes package = bytes_split(&version, '=');
        json_array_append_new(list, json_pack("{so so}", "name", json_from_bytes(package),
                                              "version", json_from_bytes(version)));
    }
    return succeed(http, json_pack("{so}", "dependencies", list));
}
