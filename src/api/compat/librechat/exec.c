/* /exec: a run of its own for each call, which carries the last call's files by reference. */
#include "api/compat/librechat/exec.h"

#include <string.h>

#include "api/compat/compat.h"
#include "api/compat/librechat/access.h"
#include "api/compat/librechat/routes.h"
#include "api/compat/librechat/run_files.h"
#include "base/alloc.h"
#include "base/field.h"

/* Any other name is Cloche's too, or that of a language which the operator may have defined. */
static const char *const language_aliases[][2] = {
    { "py", "python" },     { "js", "javascript" }, { "node", "javascript" },
    { "ts", "typescript" }, { "rs", "rust" },       { "f90", "fortran" },
};

static int read_language(json_t *value, RunRequest *request, Error *err)
{
    AUTO_FREE char *given = NULL;

    if (field_text("lang", value, &given, err) < 0)
        return error_return(err);

    const char *name = given;
    for (size_t i = 0; i < ARRAY_SIZE(language_aliases); i++)
        if (strcmp(given, language_aliases[i][0]) == 0)
            name = language_aliases[i][1];
    request_set_language(request, name);
    return 0;
}

int librechat_read_run(const HttpRequest *http, json_t *body, RunRequest *request,
                       json_t **ret_given, Error *err)
{
    json_t *args = json_object_get(body, "args");
    json_t *timeout = json_object_get(body, "timeout");

    http_set_caller(http, request);
    request->user = alloc_optional(librechat_user(http));
    request->limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    request->edits_inputs = true;
    request->accepts_source = true;
    runner_add_default_hosts(http->runner, request);
    if (field_buffer("code", json_object_get(body, "code"), &request->code, err) < 0 ||
        (!json_is_absent(args) && field_list("args", args, &request->args, err) < 0) ||
        (!json_is_absent(timeout) &&
         field_count("timeout", timeout, &request->limits.sandbox.wall_ms, err) < 0))
        return error_return(err);
    return run_files_give(http, json_object_get(body, "files"), request, ret_given, err);
}

/* The model is shown only the two streams, so stderr must tell it all else that went wrong. */
json_t *librechat_render_result(const HttpRequest *http, const json_t *given,
                                const RunResult *result)
{
    int signal = result->ran ? result_signal(result) : 0;
    bool explains_itself = result->outcome == OUTCOME_CODE_ERROR && result->fault.type &&
                           result->report.streams[STREAM_STDERR].size;
    AUTO(strlist_free) StrList notes = { 0 };
    json_t *reply =
        json_pack("{so so so}", "stdout", compat_stdout(result), "code",
                  signal ? json_null() : json_integer(compat_return_code(result)), "signal",
                  signal ? json_sprintf("SIG%s", sigabbrev_np(signal) ? sigabbrev_np(signal) : "RT")
                         : json_null());

    if (result->outcome != OUTCOME_OK && !explains_itself)
        strlist_add(&notes, result->message);
    run_files_report(http, given, result, reply, &notes);

    AUTO_FREE char *last_lines = notes.count ? strlist_join(&notes, "\n") : NULL;
    json_object_set_new(reply, "stderr", compat_stderr(result, last_lines));
    return reply;
}

static int read_request(const HttpRequest *http, RunRequest *request, json_t **ret_given,
                        Error *err)
{
    json_auto_t *body = NULL;

    if (json_parse_request(buffer_bytes(&http->body), &body, err) < 0 ||
        read_language(json_object_get(body, "lang"), request, err) < 0)
        return error_return(err);
    return librechat_read_run(http, body, request, ret_given, err);
}

Reply librechat_exec(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    json_auto_t *given = NULL;
    Error err;

    if (read_request(http, &request, &given, &err) < 0 ||
        http_run(http, &request, &result, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, librechat_render_result(http, given, &result));
}
