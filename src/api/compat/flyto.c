/* flyto-core's three sandbox modules, as its HTTP API has them. docs/integrations/flyto.md is the
 * contract. */
#include <string.h>

#include "api/compat/compat.h"
#include "api/routes.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/path.h"
#include "model/request_json.h"

#define CATEGORY "sandbox"
#define CATEGORY_LABEL "Sandbox"
#define CATEGORY_DESCRIPTION "Run code in a fresh kernel sandbox"

enum {
    DEFAULT_TIMEOUT_SECONDS = 10,
    EXIT_TIMED_OUT = -1,
};

typedef enum Parameter {
    TAKES_ALLOWED_MODULES = 1 << 0,
    TAKES_WORKING_DIR = 1 << 1,
    TAKES_ENV = 1 << 2,
} Parameter;

typedef struct Module {
    const char *id;
    Language language;
    const char *source;  /* the parameter that holds the code */
    const char *subject; /* of the sentence about a timeout */
    unsigned parameters;
    const char *label;
    const char *description;
    const char *example;
} Module;

static const Module modules[] = {
    { "sandbox.execute_js", LANGUAGE_JAVASCRIPT, "code", "Execution", TAKES_ENV,
      "Execute JavaScript", "Run JavaScript on Node", "console.log(6 * 7)" },
    { "sandbox.execute_python", LANGUAGE_PYTHON, "code", "Execution",
      TAKES_ALLOWED_MODULES | TAKES_ENV, "Execute Python", "Run a Python script", "print(6 * 7)" },
    { "sandbox.execute_shell", LANGUAGE_SHELL, "command", "Command", TAKES_WORKING_DIR | TAKES_ENV,
      "Execute Shell", "Run a command with /bin/sh", "echo $((6 * 7))" },
};

static const struct {
    Parameter parameter;
    const char *name;
    const char *type;
    const char *description;
} optional_parameters[] = {
    { TAKES_ALLOWED_MODULES, "allowed_modules", "array", "The only modules that it may import" },
    { TAKES_WORKING_DIR, "working_dir", "string", "A folder inside the sandbox to start in" },
    { TAKES_ENV, "env", "object", "Variables to add to the sandbox's own" },
};

static int find_module(const char *id, const Module **ret_module, Error *err)
{
    for (*ret_module = modules; *ret_module < modules + ARRAY_SIZE(modules); ++*ret_module)
        if (id && strcmp((*ret_module)->id, id) == 0)
            return 0;
    return error_set(err, ERROR_NOT_FOUND, "Module not found: %.200s",
                     id ? id : "module_id is missing");
}

static json_t *as_strings(json_t *variables)
{
    json_t *strings = json_object();
    const char *name;
    json_t *value;

    json_object_foreach (variables, name, value) {
        AUTO(buffer_free) Buffer text = { 0 };
        compat_python_text(value, &text);
        json_object_set_new(strings, name, json_from_bytes(buffer_bytes(&text)));
    }
    return strings;
}

/* These are the native request's fields, but for values that are not strings and a blank folder. */
static int read_option(const char *name, json_t *value, RunRequest *request, Error *err)
{
    json_auto_t *native = json_is_object(value) ? as_strings(value) : json_incref(value);

    if (json_is_string(value)) {
        Bytes text = bytes_trim(json_to_bytes(value));
        json_decref(native);
        native = text.size ? json_from_bytes(text) : NULL;
    }
    return native ? request_parse_field(name, native, request, err) : 0;
}

static int read_request(const HttpRequest *http, const Module *module, const json_t *params,
                        RunRequest *request, Error *err)
{
    const json_t *code = json_object_get(params, module->source);
    double seconds = DEFAULT_TIMEOUT_SECONDS;

    if (!json_is_string(code) || bytes_trim(json_to_bytes(code)).size == 0)
        return error_set(err, ERROR_INVALID, "Missing required parameter: %s", module->source);
    if (compat_read_seconds(json_object_get(params, "timeout"), &seconds, err) < 0)
        return error_return(err);

    /* flyto drops a fraction, but here that does not leave a run with no time at all. */
    *request = compat_request(http, module->language, json_to_bytes(code),
                              seconds < 1 ? seconds : (double)(uint64_t)seconds);
    for (size_t i = 0; i < ARRAY_SIZE(optional_parameters); i++) {
        const char *name = optional_parameters[i].name;
        if ((module->parameters & optional_parameters[i].parameter) &&
            read_option(name, json_object_get(params, name), request, err) < 0)
            return error_return(err);
    }
    return 0;
}

static json_t *render(const Module *module, const RunRequest *request, const RunResult *result)
{
    AUTO_FREE char *expiry = alloc_printf("%s timed out after %g seconds", module->subject,
                                          (double)request->limits.sandbox.wall_ms / 1000);
    const char *reason = NULL;
    int exit_code = result_signal(result) ? -result_signal(result) : result_exit_code(result);

    /* There is no other place to say which limit or denial it was. */
    if (result_timed_out(result))
        reason = expiry;
    else if (compat_was_stopped(result) && result->outcome != OUTCOME_CODE_ERROR)
        reason = result->message;

    return json_pack("{sb s{so so si sf}}", "ok", true, "data", "stdout", compat_stdout(result),
                     "stderr", compat_stderr(result, reason), "exit_code",
                     result_timed_out(result) ? EXIT_TIMED_OUT : exit_code, "execution_time_ms",
                     (double)result->report.ending.wall_us / 1000);
}

/* Gives the data of a run, or else NULL, the status and an error. */
static json_t *execute(HttpRequest *http, const json_t *body, unsigned *ret_status, Error *err)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    const Module *module;

    *ret_status = MHD_HTTP_OK;
    if (find_module(json_text_at(body, "module_id"), &module, err) < 0 ||
        read_request(http, module, json_object_get(body, "params"), &request, err) < 0)
        return NULL;

    if (http_run(http, &request, &result, err) < 0) {
        *ret_status = err->kind == ERROR_INVALID ? MHD_HTTP_OK : http_status_of(err);
        return NULL;
    }
    if (result.ran && result.outcome != OUTCOME_SYSTEM_ERROR)
        return render(module, &request, &result);

    if (result.outcome == OUTCOME_INPUT_ERROR)
        error_format(err, ERROR_INVALID, 0, "Working directory does not exist: %s",
                     request.working_dir);
    else
        error_format(err, ERROR_FAILED, 0, "%s", result.message);
    return NULL;
}

Reply flyto_execute(HttpRequest *http)
{
    uint64_t began_ms = clock_now_ms();
    json_auto_t *body = NULL;
    unsigned status = MHD_HTTP_BAD_REQUEST;
    json_t *data = NULL;
    Error err;

    if (json_parse_request(buffer_bytes(&http->body), &body, &err) == 0)
        data = execute(http, body, &status, &err);
    return http_send_json(http, status,
                          json_pack("{sb so? so? sI}", "ok", data != NULL, "data", data, "error",
                                    data ? NULL : json_from_text(err.message), "duration_ms",
                                    (json_int_t)(clock_now_ms() - began_ms)));
}

static json_t *summary_of(const Module *module)
{
    return json_pack("{ss ss ss}", "module_id", module->id, "label", module->label, "description",
                     module->description);
}

static Reply not_found(HttpRequest *http, const char *message)
{
    return http_send_json(http, MHD_HTTP_NOT_FOUND,
                          json_pack("{so}", "error", json_from_text(message)));
}

Reply flyto_list_modules(HttpRequest *http)
{
    const char *wanted =
        MHD_lookup_connection_value(http->connection, MHD_GET_ARGUMENT_KIND, "category");

    if (wanted && *wanted && strcmp(wanted, CATEGORY) != 0) {
        AUTO_FREE char *message = alloc_printf("Category not found: %.200s", wanted);
        return not_found(http, message);
    }

    json_t *list = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
        json_array_append_new(list, summary_of(&modules[i]));

    json_t *category = json_pack("{ss ss ss si s[] so}", "category", CATEGORY, "label",
                                 CATEGORY_LABEL, "description", CATEGORY_DESCRIPTION, "count",
                                 (int)ARRAY_SIZE(modules), "use_cases", "modules", list);
    return http_send_json(
        http, MHD_HTTP_OK,
        wanted && *wanted ? category
                          : json_pack("{si s[o]}", "total_categories", 1, "categories", category));
}

static json_t *field_of(const char *type, const char *description)
{
    return json_pack("{ss ss}", "type", type, "description", description);
}

static void add_parameter(json_t *schema, const char *name, json_t *field, bool required)
{
    json_object_set_new(field, "required", json_boolean(required));
    json_object_set_new(schema, name, field);
}

Reply flyto_describe_module(HttpRequest *http)
{
    const Module *module;
    Error err;

    if (find_module(path_base(http->path), &module, &err) < 0)
        return not_found(http, err.message);

    json_t *schema = json_object();
    add_parameter(schema, module->source, field_of("string", "What to run"), true);
    add_parameter(schema, "timeout", field_of("number", "Seconds until it is stopped"), false);
    json_object_set_new(json_object_get(schema, "timeout"), "default",
                        json_integer(DEFAULT_TIMEOUT_SECONDS));
    for (size_t i = 0; i < ARRAY_SIZE(optional_parameters); i++)
        if (module->parameters & optional_parameters[i].parameter)
            add_parameter(schema, optional_parameters[i].name,
                          field_of(optional_parameters[i].type, optional_parameters[i].description),
                          false);

    json_t *detail = summary_of(module);
    json_object_update_new(
        detail,
        json_pack("{ss so s{so so so so} s[{ss s{ss}}]}", "category", CATEGORY, "params_schema",
                  schema, "output_schema", "stdout", field_of("string", "What it printed"),
                  "stderr", field_of("string", "Its errors"), "exit_code",
                  field_of("number", "0, its status, -N for signal N, or -1 on a timeout"),
                  "execution_time_ms", field_of("number", "How long it ran"), "examples", "title",
                  "Multiply", "params", module->source, module->example));
    return http_send_json(http, MHD_HTTP_OK, detail);
}
