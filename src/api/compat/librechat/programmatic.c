/* /exec/programmatic: a run with tools. Its id is the token by which LibreChat continues it. */
#include "api/compat/compat.h"
#include "api/compat/librechat/access.h"
#include "api/compat/librechat/exec.h"
#include "api/compat/librechat/routes.h"
#include "api/compat/librechat/tool_names.h"
#include "api/tool_run.h"
#include "base/alloc.h"
#include "base/field.h"

/* What lasts from request to request. */
typedef struct Program {
    Language language;
    char *realm;
    json_t *given;
    json_t *tool_names; /* LibreChat's, by those in the code */
    json_t *tools;      /* only until it has started */
} Program;

static void program_free(void *data)
{
    AUTO_FREE Program *program = data;

    free(program->realm);
    json_decref(program->given);
    json_decref(program->tool_names);
    json_decref(program->tools);
}

static int read_language(const json_t *body, Language *ret_language, Error *err)
{
    json_t *value = json_object_get(body, "language");

    if (json_is_absent(value))
        value = json_object_get(body, "lang");

    int choice =
        json_is_absent(value) ? 0 : field_choice("language", value, WORDS("python", "bash"), err);
    *ret_language = choice == 1 ? LANGUAGE_BASH : LANGUAGE_PYTHON;
    return choice < 0 ? choice : 0;
}

static int read_tool(const char *place, json_t *tool, void *target, Error *err)
{
    Program *program = target;
    const char *name = json_text_at(tool, "name");

    if (!name)
        return field_refuse(place, "an object with a name", err);

    AUTO_FREE char *in_code = tool_names_in_code(name, program->language);
    json_object_set(program->tool_names, in_code, json_object_get(tool, "name"));
    json_array_append_new(program->tools,
                          json_pack("{ss sO* sO*}", "name", in_code, "description",
                                    json_object_get(tool, "description"), "parameters",
                                    json_object_get(tool, "parameters")));
    return 0;
}

static int read_program(const HttpRequest *http, json_t *body, Program *program,
                        RunRequest *request, Error *err)
{
    json_t *tools = json_object_get(body, "tools");

    if (json_array_size(tools) == 0 || json_array_size(tools) > MAX_TOOLS)
        return error_set(err, ERROR_INVALID, "tools must be a list of 1 to %d", MAX_TOOLS);
    if (read_language(body, &program->language, err) < 0 ||
        field_each("tools", tools, read_tool, program, err) < 0 ||
        tool_set_read("tools", program->tools, &request->tools, err) < 0)
        return error_return(err);
    json_array_clear(program->tools);
    request->tools.are_global = true;
    request->language = program->language;
    return librechat_read_run(http, body, request, &program->given, err);
}

static int start(HttpRequest *http, json_t **body, ToolRunReply *reply, Error *err)
{
    AUTO(request_free) RunRequest request = request_new();
    Program *program = alloc_zeroed(sizeof(*program));

    *program = (Program){ .realm = alloc_string(librechat_tenant_id(http)),
                          .tool_names = json_object(),
                          .tools = json_array() };
    if (read_program(http, *body, program, &request, err) < 0) {
        program_free(program);
        return error_return(err);
    }
    json_decref(TAKE_PTR(*body));
    return tool_run_start(http, &request, (ToolRunData){ program, program_free, program->realm },
                          reply, err);
}

static int read_result(const char *place, json_t *result, void *results, Error *err)
{
    json_t *id = json_object_get(result, "call_id");
    const char *message = json_text_at(result, "error_message");

    if (!json_is_string(id))
        return field_refuse(place, "an object with a call_id", err);
    json_array_append_new(
        results,
        json_is_true(json_object_get(result, "is_error"))
            ? json_pack("{sO ss}", "id", id, "error", message ? message : "the tool failed")
            : json_pack("{sO sO?}", "id", id, "output", json_object_get(result, "result")));
    return 0;
}

static int resume(HttpRequest *http, const json_t *body, ToolRunReply *reply, Error *err)
{
    json_auto_t *list = json_array();
    ToolResults results = { .tenant = http->tenant,
                            .user = bytes_of(librechat_user(http)).data,
                            .realm = librechat_tenant_id(http),
                            .results = list };

    if (!id_parse(bytes_of(json_text_at(body, "continuation_token")).data, &results.run_id))
        return error_set(err, ERROR_INVALID, "continuation_token must be as a reply has given it");
    if (field_each("tool_results", json_object_get(body, "tool_results"), read_result, list, err) <
        0)
        return error_return(err);
    return tool_run_continue(http, &results, reply, err);
}

static json_t *render_calls(const Program *program, const ToolRunReply *reply)
{
    json_t *call;
    size_t i;

    json_array_foreach (reply->calls, i, call)
        json_object_set_new(
            call, "name",
            json_deep_copy(json_object_get(program->tool_names, json_text_at(call, "name"))));
    return json_pack("{ss ss sO}", "status", "tool_call_required", "continuation_token",
                     reply->run_id.text, "tool_calls", reply->calls);
}

static json_t *render_end(const HttpRequest *http, const Program *program, const RunResult *result)
{
    json_t *reply = librechat_render_result(http, program->given, result);
    bool has_failed = compat_return_code(result) != 0;

    json_object_update_new(reply,
                           json_pack("{ss so*}", "status", has_failed ? "error" : "completed",
                                     "error", has_failed ? json_from_text(result->message) : NULL));
    return reply;
}

Reply librechat_exec_programmatic(HttpRequest *http)
{
    AUTO(tool_run_reply_free) ToolRunReply reply = { 0 };
    json_auto_t *body = NULL;
    Error err;

    if (json_parse_request(buffer_bytes(&http->body), &body, &err) < 0 ||
        (json_is_absent(json_object_get(body, "continuation_token"))
             ? start(http, &body, &reply, &err)
             : resume(http, body, &reply, &err)) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK,
                          reply.calls ? render_calls(reply.data, &reply)
                                      : render_end(http, reply.data, reply.result));
}
