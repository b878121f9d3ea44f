#include "mcp/tools.h"

#include <string.h>

#include "mcp/ask.h"
#include "mcp/blanks.h"
#include "mcp/inputs.h"
#include "mcp/session_tools.h"
#include "mcp/tool_result.h"
#include "model/request_json.h"
#include "runner/inspect_table.h"

/* Far above any ceiling. */
#define MAX_SECONDS 1e9

static int read_timeout(const json_t *value, RunRequest *request, Error *err)
{
    double seconds = json_number_value(value);

    if (seconds < 0.001 || seconds > MAX_SECONDS)
        return error_set(err, ERROR_INVALID, "timeout must be a positive number of seconds");
    request->limits.sandbox.wall_ms = (uint64_t)(seconds * 1000);
    return 0;
}

static int read_argument(const McpCaller *caller, const char *name, json_t *value,
                         RunRequest *request, Error *err)
{
    if (strcmp(name, "session") == 0)
        return 0;
    if (strcmp(name, "inputs") == 0)
        return mcp_read_inputs(caller, value, request, err);
    if (strcmp(name, "timeout") == 0)
        return read_timeout(value, request, err);
    if (bytes_equal_any(bytes_of(name), WORDS("code", "language", "stdin", "expect", "environment",
                                              "packages", "accept")))
        return request_parse_field(name, value, request, err);
    return error_set(err, ERROR_INVALID, "%.100s is not an argument of run_code", name);
}

static int admit(const McpCaller *caller, const json_t *session, RunRequest *request, Run **ret_run,
                 Error *err)
{
    if (!session)
        return runner_admit(caller->runner, request, ret_run, err);
    if (mcp_choose_session(caller, json_string_value(session), request, &request->session_id, err) <
        0)
        return error_return(err);
    request->layout = LAYOUT_UNSET;
    strlist_free(&request->allowed_hosts);
    return step_admit(caller->sessions, request, ret_run, err);
}

static json_t *run_code(const McpCaller *caller, json_t *arguments, Error *err)
{
    AUTO(request_free) RunRequest request = mcp_new_request(caller);
    AUTO(result_free) RunResult result = { 0 };
    const char *name;
    json_t *value;
    Run *run;

    json_object_foreach (arguments, name, value)
        if (read_argument(caller, name, value, &request, err) < 0)
            return NULL;
    if (!json_text_at(arguments, "code")) {
        error_format(err, ERROR_INVALID, 0, "code is required");
        return NULL;
    }
    if (admit(caller, json_object_get(arguments, "session"), &request, &run, err) < 0)
        return NULL;
    mcp_note_admission(caller);
    run_perform(run, &(ExecIO){ .cancel = { -1, caller->socket_fd }, .stdin_fd = -1 }, &result);
    return mcp_run_result(caller, &result);
}

/* The arguments are those of an input, and beside them those that say how a table is read. */
static int read_inspection(const McpCaller *caller, json_t *arguments, RunRequest *request,
                           Error *err)
{
    static const Field fields[] = { READ_SETTINGS_FIELDS(0), { 0 } };
    AUTO(read_settings_free) ReadSettings checked = { 0 };
    json_t *input = json_object();
    json_t *reading = json_object();
    json_auto_t *inputs = json_pack("[o]", input);
    json_auto_t *expect = json_pack("{s[o]}", "inputs", reading);
    const char *name;
    json_t *value;

    json_object_foreach (arguments, name, value)
        json_object_set(
            bytes_equal_any(bytes_of(name), WORDS("path", "name", "text", "base64", "file_id"))
                ? input
                : reading,
            name, value);
    if (json_is_true(json_object_get(reading, "no_header")))
        json_object_set_new(reading, "header_line", json_integer(0));
    json_object_del(reading, "no_header");
    if (json_object_size(input) == 0)
        return error_set(err, ERROR_INVALID, "name the file to inspect");
    if (field_object("", reading, fields, &checked, err) < 0 ||
        mcp_read_inputs(caller, inputs, request, err) < 0)
        return error_return(err);

    json_object_set_new(reading, "name", json_from_text(request->inputs[0].name));
    json_object_set_new(reading, "table", json_string("inspected"));
    request->language = LANGUAGE_SHELL; /* which every environment has */
    return request_parse_field("expect", expect, request, err);
}

static json_t *inspect_table(const McpCaller *caller, json_t *arguments, Error *err)
{
    AUTO(request_free) RunRequest request = mcp_new_request(caller);
    AUTO(table_report_free) TableReport report = { 0 };

    if (read_inspection(caller, arguments, &request, err) < 0)
        return NULL;
    mcp_note_admission(caller);
    if (inspect_table_run(caller->runner, &request, (Sample){ .rows = DEFAULT_SAMPLE_ROWS },
                          &(Cancel){ -1, caller->socket_fd }, &report, err) < 0)
        return NULL;

    json_t *table = inspect_table_to_json(&report, &request, err);
    return table ? mcp_table_result(table) : NULL;
}

typedef struct Tool {
    const char *name;
    json_t *(*call)(const McpCaller *caller, json_t *arguments, Error *err);
} Tool;

static const Tool tools[] = {
    { "run_code", run_code },
    { "inspect_table", inspect_table },
    { "read_file", mcp_read_file },
    { "write_file", mcp_write_file },
    { "edit_file", mcp_edit_file },
    { "start_process", mcp_start_process },
    { "poll_process", mcp_poll_process },
    { "ask", mcp_ask },
};

static json_t *call(const McpCaller *caller, const Tool *tool, json_t *arguments, Error *err)
{
    json_auto_t *given = json_is_absent(arguments) ? json_object() : json_incref(arguments);

    mcp_drop_blanks(given);
    if (caller->closed)
        error_format(err, ERROR_FAILED, 0, "%s", caller->closed);
    else if (!json_is_object(given))
        error_format(err, ERROR_INVALID, 0, "arguments must be an object");
    else
        return tool->call(caller, given, err);
    return NULL;
}

json_t *mcp_call_tool(const McpCaller *caller, const char *name, json_t *arguments, Error *err)
{
    for (const Tool *tool = tools; tool < tools + ARRAY_SIZE(tools); tool++) {
        if (strcmp(name, tool->name) != 0)
            continue;

        json_t *result = call(caller, tool, arguments, err);
        if (!result)
            mcp_abandon_call(caller);
        return result ? result : mcp_text_result(bytes_of(err->message), true);
    }
    error_format(err, ERROR_INVALID, 0, "there is no tool \"%.100s\"", name);
    return NULL;
}
