/* POST /run_code, as SandboxFusion answers it. docs/integrations/sandboxfusion.md has the contract.
 */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "api/compat/compat.h"
#include "api/routes.h"
#include "base/alloc.h"
#include "base/base64.h"
#include "base/field.h"
#include "base/path.h"

enum { DEFAULT_TIMEOUT_SECONDS = 10, MAX_MEGABYTES = 1 << 30 };

/* Its names, and ours. Any that the operator has defined goes by its own. */
static const char *const fusion_names[][2] = {
    { "python", "python" }, { "nodejs", "javascript" },     { "js", "javascript" },
    { "bash", "bash" },     { "typescript", "typescript" }, { "ts", "typescript" },
    { "R", "r" },
};

/* Without any "./". One that leads out of the working directory keeps its dots, to be refused. */
static char *plain_name(const char *path)
{
    AUTO_FREE char *whole = path_resolve("/folder", path);

    return alloc_string(*path != '/' && bytes_starts_with(bytes_of(whole), "/folder/")
                            ? whole + strlen("/folder/")
                            : path);
}

static int read_files(json_t *files, RunRequest *request, Error *err)
{
    const char *path;
    json_t *content;

    if (!json_is_absent(files) && !json_is_object(files))
        return field_refuse("files", "an object", err);
    json_object_foreach (files, path, content) {
        if (json_is_null(content))
            continue;

        AUTO(buffer_free) Buffer bytes = { 0 };
        Input *input = ARRAY_PUSH(request->inputs, request->input_count);
        input->name = plain_name(path);
        if (!json_is_string(content) || !base64_append_decoded(&bytes, json_to_bytes(content)))
            return error_set(err, ERROR_INVALID, "the file %.200s must be given in base64", path);
        input_set_content(input, &bytes);
    }
    return 0;
}

static int read_memory(const json_t *value, RunRequest *request, Error *err)
{
    json_int_t megabytes = json_integer_value(value);

    if ((!json_is_absent(value) && !json_is_integer(value)) || megabytes > MAX_MEGABYTES)
        return field_refuse("memory_limit_MB", "a whole number of megabytes, or -1", err);
    if (megabytes > 0)
        request->limits.sandbox.memory_bytes = MIB(megabytes);
    return 0;
}

static int read_language(const RunConfig *config, json_t *body, RunRequest *request, Error *err)
{
    AUTO(strlist_free) StrList names = { 0 };
    double seconds = DEFAULT_TIMEOUT_SECONDS;

    for (size_t i = 0; i < ARRAY_SIZE(fusion_names); i++)
        strlist_add(&names, fusion_names[i][0]);
    for (size_t i = 0; i < config->languages.count; i++)
        strlist_add(&names, config->languages.items[i].name);

    int index = field_choice("language", json_object_get(body, "language"),
                             (const char *const *)names.items, err);
    if (index < 0)
        return index;
    if ((size_t)index < ARRAY_SIZE(fusion_names)) {
        request_set_language(request, fusion_names[index][1]);
        return 0;
    }

    request_set_language(request, names.items[index]);
    if (!defined_languages_find(&config->languages, names.items[index])->compile)
        return 0;
    if (compat_read_seconds(json_object_get(body, "compile_timeout"), &seconds, err) < 0)
        return error_return(err);
    request->compile_ms = MAX((uint64_t)(seconds * 1000), 1);
    request->limits.sandbox.wall_ms += request->compile_ms;
    return 0;
}

static int read_request(const HttpRequest *http, RunRequest *request, StrList *wanted, Error *err)
{
    double seconds = DEFAULT_TIMEOUT_SECONDS;
    json_auto_t *body = NULL;

    if (json_parse_request(buffer_bytes(&http->body), &body, err) < 0 ||
        compat_read_seconds(json_object_get(body, "run_timeout"), &seconds, err) < 0)
        return error_return(err);

    json_t *given = json_object_get(body, "stdin");
    json_t *fetched = json_object_get(body, "fetch_files");
    *request = compat_request(http, LANGUAGE_PYTHON, bytes_of(""), seconds);
    request->layout = LAYOUT_FLAT;
    request->may_exceed_queue = true;
    request->excludes_runqueue_wait = true;
    request->has_large_stack = true;
    if (read_language(http->config, body, request, err) < 0 ||
        field_buffer("code", json_object_get(body, "code"), &request->code, err) < 0 ||
        (!json_is_absent(given) && field_buffer("stdin", given, &request->stdin_bytes, err) < 0) ||
        (!json_is_absent(fetched) && field_list("fetch_files", fetched, wanted, err) < 0) ||
        read_memory(json_object_get(body, "memory_limit_MB"), request, err) < 0)
        return error_return(err);
    return read_files(json_object_get(body, "files"), request, err);
}

/* An artifact is named from output/, and one beside that folder yields to the same name in it. */
static const StoredFile *find_artifact(const StoredFiles *artifacts, const char *path)
{
    AUTO_FREE char *displaced = alloc_printf("workspace/%s", path);
    const StoredFile *file = stored_files_find(artifacts, displaced);

    if (bytes_starts_with(bytes_of(path), "output/"))
        return stored_files_find(artifacts, path + strlen("output/"));
    return file ? file : stored_files_find(artifacts, path);
}

static json_t *fetch(Store *store, const RunRequest *request, const RunResult *result,
                     const char *path)
{
    AUTO_FREE char *name = plain_name(path);
    AUTO(buffer_free) Buffer content = { 0 };
    const StoredFile *artifact = find_artifact(&result->outputs.artifacts, name);

    for (size_t i = 0; i < request->input_count; i++)
        if (strcmp(request->inputs[i].name, name) == 0)
            return base64_to_json(request->inputs[i].memory.content);
    return artifact && store_read_bytes(store, artifact, &content)
               ? base64_to_json(buffer_bytes(&content))
               : NULL;
}

/* It is not timed apart from the run. */
static json_t *render_success_of_compiling(void)
{
    return json_pack("{ss sn sn si ss ss}", "status", "Finished", "execution_time", "cpu_time",
                     "return_code", 0, "stdout", "", "stderr", "");
}

static json_t *render(const RunRequest *request, const RunResult *result, json_t *files)
{
    const ExitInfo *ending = &result->report.ending;
    bool timed_out = result_timed_out(result) ||
                     (request->compile_ms && result_exit_code(result) == 128 + SIGXCPU);
    bool has_not_compiled =
        request->compile_ms && bytes_equal(bytes_of(result->fault.type), "CompileError");
    bool is_broken =
        result->outcome == OUTCOME_SYSTEM_ERROR ||
        (request->compile_ms && bytes_equal(bytes_of(result->fault.type), "NoCompiler"));
    int code = compat_return_code(result);
    const char *reason = compat_was_stopped(result) && !timed_out ? result->message : NULL;

    json_t *run = json_pack("{ss sf sf so so so}", "status",
                            is_broken   ? "Error"
                            : timed_out ? "TimeLimitExceeded"
                                        : "Finished",
                            "execution_time", (double)ending->wall_us / 1e6, "cpu_time",
                            (double)ending->cpu_us / 1e6, "return_code",
                            timed_out || is_broken ? json_null() : json_integer(code), "stdout",
                            compat_stdout(result), "stderr", compat_stderr(result, reason));
    return json_pack(
        "{ss so so? so? sn so}", "status",
        is_broken ? "SandboxError"
        : code    ? "Failed"
                  : "Success",
        "message",
        json_from_text(is_broken || result->outputs.rejected_total ? result->message : ""),
        "compile_result",
        has_not_compiled      ? run
        : request->compile_ms ? render_success_of_compiling()
                              : NULL,
        "run_result", has_not_compiled ? NULL : run, "executor_pod_name", "files", files);
}

/* verl tries again after a 504, and scores the answer as wrong after any other refusal. */
static Reply refuse(HttpRequest *http, const Error *err)
{
    return http_send_json(http,
                          err->kind == ERROR_INVALID ? MHD_HTTP_UNPROCESSABLE_CONTENT
                                                     : MHD_HTTP_GATEWAY_TIMEOUT,
                          json_pack("{so}", "detail", json_from_text(err->message)));
}

Reply fusion_run_code(HttpRequest *http)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    AUTO(strlist_free) StrList wanted = { 0 };
    Error err;

    if (read_request(http, &request, &wanted, &err) < 0 ||
        http_run(http, &request, &result, &err) < 0)
        return refuse(http, &err);
    if (result.outcome == OUTCOME_INTERRUPTED) {
        error_format(&err, ERROR_BUSY, 0, "%s", result.message);
        return refuse(http, &err);
    }

    json_t *files = json_object();
    uint64_t room = result.limits.sandbox.disk_bytes + MAX_REQUEST_BYTES;
    for (size_t i = 0; i < wanted.count && room; i++) {
        json_t *content =
            json_object_get(files, wanted.items[i])
                ? NULL
                : fetch(runner_store(http->runner), &request, &result, wanted.items[i]);
        room -= MIN(room, json_string_length(content) / 4 * 3);
        json_object_set_new(files, wanted.items[i], content);
    }
    return http_send_json(http, MHD_HTTP_OK, render(&request, &result, files));
}

Reply fusion_ping(HttpRequest *http)
{
    return http_send_json(http, MHD_HTTP_OK, json_string("pong"));
}
