/* /v1/sessions/ID/processes. */
#include "session/processes.h"

#include <signal.h>
#include <string.h>

#include "api/routes.h"
#include "base/alloc.h"
#include "base/field.h"
#include "model/request_json.h"
#include "session/calls.h"

enum {
    MAX_WAIT_MS = 600000,
    EXIT_WAIT_MS = 50, /* after output: a short command's exit then comes in the same reply */
    KILL_WAIT_MS = 10000,
};

static int read_command(const char *place, json_t *value, void *options, Error *err)
{
    AUTO(strlist_free) StrList arguments = { 0 };
    AUTO_FREE char *command = NULL;

    if ((json_is_array(value) ? field_list(place, value, &arguments, err)
                              : field_text(place, value, &command, err)) < 0)
        return error_return(err);
    if (command && *command)
        process_options_set_command(options, command);
    else
        process_options_set_arguments(options, &arguments);
    return 0;
}

static int read_extent(const char *place, json_t *value, void *extent, Error *err)
{
    json_int_t number = json_integer_value(value);

    if (number < 1 || number > UINT16_MAX)
        return field_refuse(place, "a whole number from 1 to 65535", err);
    *(uint16_t *)extent = (uint16_t)number;
    return 0;
}

static int read_size(const char *place, json_t *value, void *size, Error *err)
{
    static const Field fields[] = {
        { "cols", read_extent, offsetof(TerminalSize, columns), true },
        { "rows", read_extent, offsetof(TerminalSize, rows), true },
        { 0 },
    };

    return field_object(place, value, fields, size, err);
}

static int read_terminal(const char *place, json_t *value, void *context, Error *err)
{
    ProcessOptions *options = context;

    options->has_terminal = !json_is_false(value);
    if (json_is_object(value))
        return read_size(place, value, &options->terminal, err);
    return json_is_boolean(value) ? 0 : field_refuse(place, "true, false or {cols, rows}", err);
}

Reply process_routes_start(HttpRequest *http)
{
    static const Field fields[] = {
        { "command", read_command, 0, true },
        { "cwd", calls_parse_path, offsetof(ProcessOptions, folder), false },
        { "env", request_parse_field, offsetof(ProcessOptions, request), false },
        { "pty", read_terminal, 0, false },
        { 0 },
    };
    AUTO(process_options_free) ProcessOptions options = process_options_new(&http->id);
    AUTO(process_release) Process *process = NULL;
    SessionRef ref = http_session(http, &http->id);
    Error err;

    http_set_caller(http, &options.request);
    options.has_stdin = true;
    if (http_read_fields(http, fields, &options, &err) < 0 ||
        processes_start(&ref, &options, NULL, &process, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_CREATED, process_to_json(process));
}

Reply process_routes_list(HttpRequest *http)
{
    AUTO(process_list_free) Process **list = NULL;
    SessionRef ref = http_session(http, &http->id);
    Error err;

    if (processes_list(&ref, &list, &err) < 0)
        return http_fail(http, &err);

    json_t *processes = json_array();
    for (Process **item = list; item && *item; item++)
        json_array_append_new(processes, process_to_json(*item));
    return http_send_json(http, MHD_HTTP_OK, json_pack("{so}", "processes", processes));
}

static int find(const HttpRequest *http, const SessionRef *ref, Process **ret_process, Error *err)
{
    Id id = http_id_after(http, "/processes/");

    return processes_find(ref, &id, ret_process, err);
}

static int read_argument(HttpRequest *http, const char *name, uint64_t most, uint64_t *number,
                         Error *err)
{
    Bytes text = http_argument(http, name);

    *number = strtoull(text.data, NULL, 10);
    if (bytes_leading_digits(text) != text.size || *number > most)
        return error_set(err, ERROR_INVALID, "%s must be a whole number up to %ju", name,
                         (uintmax_t)most);
    return 0;
}

Reply process_routes_read(HttpRequest *http)
{
    AUTO(process_release) Process *process = NULL;
    AUTO_CLOSE int caller_fd = http_copy_socket(http);
    SessionRef ref = http_session(http, &http->id);
    uint64_t offset;
    uint64_t wait_ms;
    Error err;

    if (http_check_arguments(http, WORDS("offset", "wait_ms"), &err) < 0 ||
        read_argument(http, "offset", INT64_MAX, &offset, &err) < 0 ||
        read_argument(http, "wait_ms", MAX_WAIT_MS, &wait_ms, &err) < 0 ||
        find(http, &ref, &process, &err) < 0)
        return http_fail(http, &err);
    if (wait_ms && processes_await(&ref, process, process_skip_unfinished(process, offset), wait_ms,
                                   &(Cancel){ -1, caller_fd }))
        process_await(process, UINT64_MAX, wait_ms < EXIT_WAIT_MS ? wait_ms : EXIT_WAIT_MS);

    READING_RECORDS(http);
    return http_send_json(http, MHD_HTTP_OK, process_output_to_json(process, offset));
}

typedef struct ProcessInput {
    Buffer text;
    bool closes;
    TerminalSize size;
    int signal;
} ProcessInput;

static void process_input_free(ProcessInput *input)
{
    buffer_free(&input->text);
}

static int read_signal(const char *place, json_t *value, void *signal, Error *err)
{
    static const char *const names[] = { "SIGHUP",  "SIGINT",  "SIGQUIT", "SIGKILL", "SIGUSR1",
                                         "SIGUSR2", "SIGTERM", "SIGCONT", "SIGSTOP", NULL };
    static const int numbers[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGKILL, SIGUSR1,
                                   SIGUSR2, SIGTERM, SIGCONT, SIGSTOP };
    int index = field_choice(place, value, names, err);

    if (index < 0)
        return index;
    *(int *)signal = numbers[index];
    return 0;
}

Reply process_routes_input(HttpRequest *http)
{
    static const Field fields[] = {
        { "text", field_buffer, offsetof(ProcessInput, text), false },
        { "close", field_switch, offsetof(ProcessInput, closes), false },
        { "size", read_size, offsetof(ProcessInput, size), false },
        { "signal", read_signal, offsetof(ProcessInput, signal), false },
        { 0 },
    };
    AUTO(process_input_free) ProcessInput input = { 0 };
    AUTO(process_release) Process *process = NULL;
    SessionRef ref = http_session(http, &http->id);
    Error err;

    if (http_read_fields(http, fields, &input, &err) < 0 || find(http, &ref, &process, &err) < 0 ||
        (input.size.rows && processes_resize(&ref, process, input.size, &err) < 0) ||
        ((input.text.size || input.closes) &&
         processes_send_input(&ref, process, buffer_bytes(&input.text), input.closes, &err) < 0) ||
        (input.signal && processes_signal(&ref, process, input.signal, &err) < 0))
        return http_fail(http, &err);
    return http_send_nothing(http);
}

Reply process_routes_kill(HttpRequest *http)
{
    AUTO(process_release) Process *process = NULL;
    SessionRef ref = http_session(http, &http->id);
    Error err;

    if (find(http, &ref, &process, &err) < 0 ||
        (processes_signal(&ref, process, SIGKILL, &err) < 0 && err.kind != ERROR_CONFLICT))
        return http_fail(http, &err);
    process_await(process, UINT64_MAX, KILL_WAIT_MS);
    return http_send_nothing(http);
}
