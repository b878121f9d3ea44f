#include "mcp/session_tools.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/field.h"
#include "base/utf8.h"
#include "mcp/tool_result.h"
#include "session/calls.h"
#include "session/processes.h"

enum {
    START_WAIT_MS = 1000,
    POLL_WAIT_MS = 10000,
    MAX_WAIT_SECONDS = 600,
};

/* Those of all these tools. */
typedef struct Arguments {
    SessionRef ref;
    char *session;
    char *path;
    char *command;
    char *process_id;
    Buffer content; /* or a new text, or input */
    Buffer old_text;
    uint64_t offset;
    uint64_t wait_ms;
    bool kills;
} Arguments;

#define ARGUMENT(name, read, member, required)                                                     \
    {                                                                                              \
        name, read, offsetof(Arguments, member), required                                          \
    }
#define SESSION ARGUMENT("session", field_text, session, true)
#define PATH ARGUMENT("path", calls_parse_path, path, true)

static void arguments_free(Arguments *given)
{
    free(given->session);
    free(given->path);
    free(given->command);
    free(given->process_id);
    buffer_free(&given->content);
    buffer_free(&given->old_text);
}

static int read_wait(const char *place, json_t *value, void *wait_ms, Error *err)
{
    double seconds = json_number_value(value);

    if (seconds <= 0 || seconds > MAX_WAIT_SECONDS)
        return field_refuse(place, "a number of seconds up to 600", err);
    *(uint64_t *)wait_ms = (uint64_t)(seconds * 1000);
    return 0;
}

static int read_arguments(const McpCaller *caller, json_t *arguments, const Field *fields,
                          Arguments *given, Error *err)
{
    given->ref = (SessionRef){ .sessions = caller->sessions, .tenant = caller->tenant };
    if (field_object("", arguments, fields, given, err) < 0)
        return error_return(err);
    if (mcp_choose_session(caller, given->session, NULL, &given->ref.id, err) < 0)
        return error_return(err);
    mcp_note_admission(caller);
    return 0;
}

/* Frees the text. Whoever has just started a session has yet to learn its id. */
static json_t *reply_with(const McpCaller *caller, Buffer *text)
{
    AUTO(buffer_free) Buffer whole = { 0 };

    if (*caller->new_session_id->text)
        buffer_printf(&whole, "session_id: %s\n", caller->new_session_id->text);
    buffer_append(&whole, buffer_bytes(text));
    buffer_free(text);
    return mcp_text_result(buffer_bytes(&whole), false);
}

json_t *mcp_read_file(const McpCaller *caller, json_t *arguments, Error *err)
{
    static const Field fields[] = {
        SESSION, PATH, ARGUMENT("offset", field_count, offset, false), { 0 }
    };
    AUTO(arguments_free) Arguments given = { 0 };
    AUTO(buffer_free) Buffer chunk = { 0 };
    Buffer text = { 0 };
    FileStamp stamp;

    if (read_arguments(caller, arguments, fields, &given, err) < 0 ||
        calls_read_chunk(&given.ref, given.path, given.offset, &chunk, &stamp, err) < 0)
        return NULL;

    Bytes part = utf8_head(buffer_bytes(&chunk), MCP_EXCERPT_BYTES);
    if (memchr(part.data, 0, part.size) || !utf8_is_valid(part)) {
        error_format(err, ERROR_INVALID, 0,
                     "%.200s is not UTF-8 text from that offset on; read it with run_code",
                     given.path);
        return NULL;
    }
    buffer_append(&text, part);
    if (part.size < chunk.size)
        buffer_printf(&text, "\n[The file has %ju bytes. Read on from offset %ju.]",
                      (uintmax_t)stamp.bytes, (uintmax_t)(given.offset + part.size));
    else if (!part.size)
        buffer_printf(&text, "[The file has %ju bytes.]", (uintmax_t)stamp.bytes);
    return reply_with(caller, &text);
}

json_t *mcp_write_file(const McpCaller *caller, json_t *arguments, Error *err)
{
    static const Field fields[] = {
        SESSION, PATH, ARGUMENT("content", field_buffer, content, true), { 0 }
    };
    AUTO(arguments_free) Arguments given = { 0 };
    Buffer text = { 0 };

    if (read_arguments(caller, arguments, fields, &given, err) < 0 ||
        calls_write_bytes(&given.ref, given.path, buffer_bytes(&given.content), err) < 0)
        return NULL;
    buffer_printf(&text, "Wrote %zu bytes to %s.", given.content.size, given.path);
    return reply_with(caller, &text);
}

json_t *mcp_edit_file(const McpCaller *caller, json_t *arguments, Error *err)
{
    static const Field fields[] = {
        SESSION,
        PATH,
        ARGUMENT("old_text", field_buffer, old_text, true),
        ARGUMENT("new_text", field_buffer, content, true),
        { 0 },
    };
    AUTO(arguments_free) Arguments given = { 0 };
    Buffer text = { 0 };

    if (read_arguments(caller, arguments, fields, &given, err) < 0)
        return NULL;

    Replacement edit = { buffer_bytes(&given.old_text), .new_text = buffer_bytes(&given.content) };
    if (calls_replace_text(&given.ref, given.path, &edit, 1, &(uint64_t){ 0 }, err) < 0)
        return NULL;
    buffer_printf(&text, "Edited %s.", given.path);
    return reply_with(caller, &text);
}

/* Once it has exited, or the time is up. Each of a model's calls is dear, so output ends no wait.
 */
static json_t *report_on(const McpCaller *caller, const Arguments *given, Process *process)
{
    Buffer text = { 0 };

    processes_await(&given->ref, process, UINT64_MAX, given->wait_ms,
                    &(Cancel){ -1, caller->socket_fd });

    json_auto_t *state = process_output_to_json(process, given->offset);
    Bytes output = json_to_bytes(json_object_get(state, "output"));
    buffer_printf(&text, "process_id: %s\nstatus: %s\nnext_offset: %jd\n", process->id.text,
                  json_text_at(state, "status"),
                  (intmax_t)json_integer_value(json_object_get(state, "next_offset")));
    if (json_text_at(state, "message"))
        buffer_printf(&text, "exit_code: %d\nmessage: %s\n", process_end(process).exit_code,
                      json_text_at(state, "message"));
    if (output.size)
        buffer_printf(&text, "output:\n%s",
                      json_is_true(json_object_get(state, "truncated")) ? "[... cut ...]\n" : "");
    result_excerpt(output, MCP_EXCERPT_BYTES, &text);
    return reply_with(caller, &text);
}

json_t *mcp_start_process(const McpCaller *caller, json_t *arguments, Error *err)
{
    static const Field fields[] = {
        SESSION,
        ARGUMENT("command", field_text, command, true),
        ARGUMENT("wait", read_wait, wait_ms, false),
        { 0 },
    };
    AUTO(arguments_free) Arguments given = { .wait_ms = START_WAIT_MS };
    AUTO(process_release) Process *process = NULL;

    if (read_arguments(caller, arguments, fields, &given, err) < 0)
        return NULL;

    AUTO(process_options_free) ProcessOptions options = process_options_new(&given.ref.id);
    request_set_tenant(&options.request, caller->tenant);
    options.request.key_id = caller->key_id;
    options.has_stdin = true;
    process_options_set_command(&options, given.command);
    if (processes_start(&given.ref, &options, NULL, &process, err) < 0)
        return NULL;
    return report_on(caller, &given, process);
}

json_t *mcp_poll_process(const McpCaller *caller, json_t *arguments, Error *err)
{
    static const Field fields[] = {
        SESSION,
        ARGUMENT("process_id", field_text, process_id, true),
        ARGUMENT("offset", field_count, offset, false),
        ARGUMENT("wait", read_wait, wait_ms, false),
        ARGUMENT("input", field_buffer, content, false),
        ARGUMENT("kill", field_switch, kills, false),
        { 0 },
    };
    AUTO(arguments_free) Arguments given = { .wait_ms = POLL_WAIT_MS };
    AUTO(process_release) Process *process = NULL;
    Id id = { "" };

    if (read_arguments(caller, arguments, fields, &given, err) < 0)
        return NULL;
    id_parse(given.process_id, &id);
    if (processes_find(&given.ref, &id, &process, err) < 0 ||
        (given.content.size &&
         processes_send_input(&given.ref, process, buffer_bytes(&given.content), false, err) < 0) ||
        (given.kills && processes_signal(&given.ref, process, SIGKILL, err) < 0 &&
         err->kind != ERROR_CONFLICT))
        return NULL;
    return report_on(caller, &given, process);
}
