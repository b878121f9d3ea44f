/* /execute: a command is a process on a terminal, which only the chat that started it sees. */
#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "api/compat/open_terminal/arguments.h"
#include "api/compat/open_terminal/routes.h"
#include "base/alloc.h"
#include "model/request_json.h"
#include "session/control.h"
#include "session/processes.h"

#define MAX_PAGE_BYTES KIB(128) /* of output in one reply, all of which goes to a model */

enum {
    MAX_WAIT_SECONDS = 300,
    TERMINATE_WAIT_MS = 3000,
    KILL_WAIT_MS = 10000,
    TERMINAL_COLUMNS = 200,
};

/* What a caller wants of a command's output. */
typedef struct Poll {
    double wait_seconds;
    uint64_t offset;
    uint64_t tail_lines; /* or 0 */
} Poll;

static int read_poll(HttpRequest *http, Poll *poll, Error *err)
{
    if (arguments_number(http, "wait", MAX_WAIT_SECONDS, &poll->wait_seconds, err) < 0 ||
        arguments_count(http, "offset", &poll->offset, err) < 0)
        return error_return(err);
    return arguments_count(http, "tail", &poll->tail_lines, err);
}

static json_t *describe(Process *process)
{
    ProcessEnd end = process_end(process);
    bool was_stopped = end.has_exited && end.outcome != OUTCOME_OK && !process->was_killed &&
                       end.outcome != OUTCOME_CODE_ERROR;
    const char *status = !end.has_exited ? "running" : process->was_killed ? "killed" : "done";

    return json_pack(
        "{ss so so ss so so*}", "id", process->id.text, "command", json_from_text(process->command),
        "cwd", json_from_text(json_text_at(process->attachment, "cwd")), "status", status,
        "exit_code",
        end.has_exited ? json_integer(end.signal ? -end.signal : end.exit_code) : json_null(),
        "message", was_stopped && end.message ? json_from_text(end.message) : NULL);
}

static Bytes last_lines(Bytes text, uint64_t count)
{
    size_t start = text.size;

    for (; count && start; count--) {
        const char *line_end = memrchr(text.data, '\n', start - 1);
        start = line_end ? (size_t)(line_end + 1 - text.data) : 0;
    }
    return bytes_skip(text, start);
}

/* Offsets count bytes. The status is taken first, so that no output comes after "done". */
static json_t *describe_with_output(Process *process, const Poll *poll)
{
    AUTO(buffer_free) Buffer page = { 0 };
    json_t *description = describe(process);
    uint64_t end = process_output_end(process);
    uint64_t wanted =
        poll->tail_lines ? MAX(poll->offset, end - MIN(end, MAX_PAGE_BYTES)) : poll->offset;
    uint64_t start = process_copy_output(process, wanted, MAX_PAGE_BYTES, &page);
    Bytes shown = buffer_bytes(&page);

    shown = poll->tail_lines ? last_lines(shown, poll->tail_lines) : shown;
    json_object_update_new(
        description,
        json_pack("{s[o*] sI sb}", "output",
                  shown.size
                      ? json_pack("{ss so}", "type", "output", "data", json_from_bytes(shown))
                      : NULL,
                  "next_offset", (json_int_t)start + (json_int_t)page.size, "truncated",
                  start > poll->offset || shown.size < page.size || start + MAX_PAGE_BYTES < end));
    return description;
}

static Reply answer_poll(HttpRequest *http, const UserSession *session, Process *process,
                         const Poll *poll)
{
    AUTO_CLOSE int caller_fd = http_copy_socket(http);

    processes_await(&session->ref, process, UINT64_MAX, (uint64_t)(poll->wait_seconds * 1000),
                    &(Cancel){ -1, caller_fd });
    control_save_soon(&session->ref);
    return http_send_json(http, MHD_HTTP_OK, describe_with_output(process, poll));
}

typedef struct Execution {
    UserPath folder;
    char *command;
    ProcessOptions options;
} Execution;

static void execution_free(Execution *execution)
{
    user_path_free(&execution->folder);
    free(execution->command);
    process_options_free(&execution->options);
}

static int start(Execution *execution, Process **ret_process, Error *err)
{
    const UserSession *session = &execution->folder.session;
    ProcessOptions *options = &execution->options;

    /* A pager would wait for a key. Records leave out the values of `env`, but not this. */
    if (!strlist_variable(&options->request.env, "PAGER"))
        strlist_add_pair(&options->argv, "/usr/bin/env", "PAGER=cat");
    process_options_set_command(options, execution->command);
    options->request.session_id = session->ref.id;
    options->folder = alloc_string(execution->folder.path);
    options->has_terminal = true;
    options->terminal.columns = TERMINAL_COLUMNS;
    options->attachment =
        json_pack("{ss so}", "chat", session->chat, "cwd", json_from_text(execution->folder.path));
    if (processes_start(&session->ref, options, NULL, ret_process, err) < 0)
        return error_return(err);
    control_save_soon(&session->ref);
    return 0;
}

Reply open_terminal_execute(HttpRequest *http)
{
    static const Field fields[] = {
        { "command", field_text, offsetof(Execution, command), true },
        { "cwd", field_text, offsetof(Execution, folder.path), false },
        { "env", request_parse_field, offsetof(Execution, options.request), false },
        { 0 },
    };
    AUTO(execution_free) Execution execution = { .options = process_options_new(&(Id){ "" }) };
    AUTO(process_release) Process *process = NULL;
    Poll poll;
    Error err;

    http_set_caller(http, &execution.options.request);
    if (read_poll(http, &poll, &err) < 0 || http_read_fields(http, fields, &execution, &err) < 0 ||
        user_path_open(http, &execution.folder, &err) < 0 || start(&execution, &process, &err) < 0)
        return http_fail(http, &err);
    return answer_poll(http, &execution.folder.session, process, &poll);
}

static bool is_of_chat(const Process *process, const UserSession *session)
{
    const char *chat = json_text_at(process->attachment, "chat");

    return chat && strcmp(chat, session->chat) == 0;
}

Reply open_terminal_list_commands(HttpRequest *http)
{
    AUTO(user_session_close) UserSession session = { 0 };
    AUTO(process_list_free) Process **list = NULL;
    Error err;

    if (user_session_open(http, &session, &err) < 0 ||
        processes_list(&session.ref, &list, &err) < 0)
        return http_fail(http, &err);

    json_t *commands = json_array();
    for (Process **item = list; item && *item; item++)
        if (is_of_chat(*item, &session))
            json_array_append_new(commands, describe(*item));
    return http_send_json(http, MHD_HTTP_OK, commands);
}

/* The command in the request's path. */
typedef struct Command {
    UserSession session;
    Process *process;
} Command;

static void command_close(Command *command)
{
    user_session_close(&command->session);
    process_release(&command->process);
}

static int command_open(const HttpRequest *http, Command *command, Error *err)
{
    Id id = http_id_after(http, "/execute/");

    if (user_session_open(http, &command->session, err) < 0)
        return error_return(err);

    int status = processes_find(&command->session.ref, &id, &command->process, err);
    if (status == -ERROR_NOT_FOUND ||
        (status == 0 && !is_of_chat(command->process, &command->session)))
        return error_set(err, ERROR_NOT_FOUND, "this chat has no such command");
    return status;
}

Reply open_terminal_poll(HttpRequest *http)
{
    AUTO(command_close) Command command = { 0 };
    Poll poll;
    Error err;

    if (read_poll(http, &poll, &err) < 0 || command_open(http, &command, &err) < 0)
        return http_fail(http, &err);
    return answer_poll(http, &command.session, command.process, &poll);
}

/* Takes one character, which a model may have spelled out, as "\n" or "\x03". */
static char take_key(Bytes *rest)
{
    static const char letters[] = "nrt\\";
    static const char meanings[] = "\n\r\t\\";
    const char *text = rest->data;
    const char *letter = text[0] == '\\' && text[1] ? strchr(letters, text[1]) : NULL;
    bool is_code = bytes_starts_with(*rest, "\\x") && text[2] >= '0' && text[2] <= '7' &&
                   isxdigit((unsigned char)text[3]);

    *rest = bytes_skip(*rest, is_code ? 4 : letter ? 2 : 1);
    if (is_code)
        return (char)strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
    return *(letter ? &meanings[letter - letters] : text);
}

static int read_keys(const char *place, json_t *value, void *keys, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);
    for (Bytes rest = json_to_bytes(value); rest.size;)
        buffer_append(keys, (Bytes){ &(char){ take_key(&rest) }, 1 });
    return 0;
}

Reply open_terminal_send_input(HttpRequest *http)
{
    static const Field fields[] = { { "input", read_keys, 0, true }, { 0 } };
    AUTO(command_close) Command command = { 0 };
    AUTO(buffer_free) Buffer keys = { 0 };
    Error err;

    if (http_read_fields(http, fields, &keys, &err) < 0 || command_open(http, &command, &err) < 0 ||
        processes_send_input(&command.session.ref, command.process, buffer_bytes(&keys), false,
                             &err) < 0) {
        err.kind = err.kind == ERROR_CONFLICT ? ERROR_INVALID : err.kind;
        return http_fail(http, &err);
    }
    control_save_soon(&command.session.ref);
    return http_send_json(http, MHD_HTTP_OK, json_pack("{ss}", "status", "ok"));
}

static int stop(const Command *command, int signal, uint64_t wait_ms, Error *err)
{
    if (process_end(command->process).has_exited)
        return 0;
    command->process->was_killed = true;
    if (processes_signal(&command->session.ref, command->process, signal, err) < 0 &&
        err->kind != ERROR_CONFLICT)
        return error_return(err);
    process_await(command->process, UINT64_MAX, wait_ms);
    return 0;
}

Reply open_terminal_kill(HttpRequest *http)
{
    AUTO(command_close) Command command = { 0 };
    bool is_forced = bytes_equal_any(http_argument(http, "force"), WORDS("true", "True", "1"));
    Error err;

    if (command_open(http, &command, &err) < 0 ||
        (!is_forced && stop(&command, SIGTERM, TERMINATE_WAIT_MS, &err) < 0) ||
        stop(&command, SIGKILL, KILL_WAIT_MS, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, json_pack("{ss}", "status", "killed"));
}
