/* E2B's commands, each a step in bash. They use the streams of the Connect protocol, with JSON. */
#include <arpa/inet.h>
#include <string.h>

#include "api/compat/compat.h"
#include "api/compat/e2b/registry.h"
#include "api/compat/e2b/routes.h"
#include "api/streamed_run.h"
#include "base/alloc.h"
#include "base/base64.h"
#include "base/field.h"
#include "base/lock.h"
#include "model/request_json.h"

#define MEDIA_TYPE "application/connect+json"

enum { FLAG_END = 2 };

static void add_message(Buffer *wire, char flags, json_t *message)
{
    AUTO_FREE char *text = json_to_line(message);
    uint32_t length = htonl((uint32_t)strlen(text));

    buffer_append(wire, (Bytes){ &flags, 1 });
    buffer_append(wire, (Bytes){ (const char *)&length, sizeof(length) });
    buffer_append(wire, bytes_of(text));
}

static json_t *failure_of(unsigned status, const char *message)
{
    return json_pack("{so}", "error", e2b_connect_error(status, message));
}

static void add_event(Buffer *wire, const char *name, json_t *taken)
{
    json_auto_t *data = taken;
    const json_t *text = json_object_get(data, "text");
    json_t *failure = json_object_get(data, "error");

    if (text)
        add_message(
            wire, 0,
            json_pack("{s{s{so}}}", "event", "data", name, base64_to_json(json_to_bytes(text))));
    else if (!data)
        add_message(wire, 0, json_pack("{s{s{}}}", "event", "keepalive"));
    else if (!failure)
        add_message(wire, 0, json_pack("{sO}", "event", data));
    if (strcmp(name, "result") == 0)
        add_message(wire, FLAG_END, failure ? json_incref(data) : json_object());
}

static json_t *render(Store *store, const RunResult *result)
{
    int code = compat_return_code(result);
    AUTO_FREE char *status =
        code < 0 ? alloc_printf("signal: %d", -code) : alloc_printf("exit status %d", code);
    const char *problem = compat_was_stopped(result) || !result->ran ? result->message : status;

    (void)store;
    if (result->outcome == OUTCOME_TIMEOUT)
        return failure_of(MHD_HTTP_GATEWAY_TIMEOUT, result->message);
    return json_pack("{s{si sb ss so*}}", "end", "exitCode", code < 0 ? -1 : code, "exited",
                     code >= 0, "status", status, "error", code ? json_from_text(problem) : NULL);
}

/* What clients send is bash -l -c COMMAND, and that command is then the step's code. */
static void take_command(const char *program, const StrList *arguments, RunRequest *step)
{
    if (strcmp(program, "/bin/bash") == 0 && arguments->count == 3 &&
        strcmp(arguments->items[0], "-l") == 0 && strcmp(arguments->items[1], "-c") == 0) {
        buffer_append(&step->code, bytes_of(arguments->items[2]));
        return;
    }
    buffer_append(&step->code, bytes_of("exec \"$@\""));
    strlist_add(&step->args, program);
    strlist_extend(&step->args, arguments);
}

static int read_process(const HttpRequest *http, const json_t *process, RunRequest *step,
                        Error *err)
{
    const char *timeout = http_header(http, "Connect-Timeout-Ms");
    const char *program = json_text_at(process, "cmd");
    json_t *arguments = json_object_get(process, "args");
    json_t *variables = json_object_get(process, "envs");
    AUTO(strlist_free) StrList list = { 0 };

    *step = e2b_registry_new_shell_step(http, bytes_of(json_text_at(process, "cwd")).data);
    if (!program)
        return field_refuse("process.cmd", "a string", err);
    if ((arguments && field_list("process.args", arguments, &list, err) < 0) ||
        (variables && request_parse_field("env", variables, step, err) < 0))
        return error_return(err);
    take_command(program, &list, step);

    /* One above the ceiling gets the ceiling, which is what the session has. */
    Limits resolved = limits_unset();
    if (timeout && quantity_parse(timeout, UNIT_MS, &resolved.sandbox.wall_ms) &&
        limits_resolve(&resolved, &tenants_find(&http->config->tenants, http->tenant)->limits,
                       err) == 0)
        step->limits.sandbox.wall_ms = resolved.sandbox.wall_ms;
    return 0;
}

static int admit(HttpRequest *http, StreamedRun **ret_job, Error *err)
{
    AUTO(request_free) RunRequest step = request_new();
    json_auto_t *body = NULL;

    if (json_parse_request(bytes_skip(buffer_bytes(&http->body), FRAME_BYTES), &body, err) < 0 ||
        read_process(http, json_object_get(body, "process"), &step, err) < 0)
        return error_return(err);
    if (json_is_object(json_object_get(body, "pty")) ||
        json_is_true(json_object_get(body, "stdin")))
        return error_set(err, ERROR_UNSUPPORTED,
                         "Cloche gives a command neither a terminal nor an open stdin");
    return streamed_run_admit(http, &step, ret_job, err);
}

/* Clients read the reason for a refusal only from the end of a stream. */
static Reply refuse_in_stream(HttpRequest *http, const Error *err)
{
    AUTO(buffer_free) Buffer wire = { 0 };

    add_message(&wire, FLAG_END, failure_of(http->errors.status_of(err), err->message));
    return http_send_bytes(http, MHD_HTTP_OK, buffer_bytes(&wire), MEDIA_TYPE);
}

static void save_process(const HttpRequest *http, Process process)
{
    LOCK_GUARD(&http->e2b_registry->mutex);
    E2bSandbox *e2b = e2b_registry_find(http, http->sandbox_id.text);

    if (e2b)
        e2b->processes[process.step % MAX_PROCESSES] = process;
}

static Process find_process(const HttpRequest *http, uint64_t step)
{
    LOCK_GUARD(&http->e2b_registry->mutex);
    const E2bSandbox *e2b = e2b_registry_find(http, http->sandbox_id.text);

    return e2b ? e2b->processes[step % MAX_PROCESSES] : (Process){ 0 };
}

Reply e2b_start_process(HttpRequest *http)
{
    static const Framing framing = { MEDIA_TYPE, add_event };
    StreamedRun *job;
    Error err;

    if (admit(http, &job, &err) < 0)
        return refuse_in_stream(http, &err);
    save_process(http, (Process){ job->step, job->id });
    return streamed_run_answer(http, job, &framing, render,
                               json_pack("{s{sI}}", "start", "pid", (json_int_t)job->step));
}

/* Whichever signal it is, the step is cancelled. */
Reply e2b_signal_process(HttpRequest *http)
{
    json_auto_t *body = NULL;
    Error err;

    if (e2b_parse_body(http, &body, &err) < 0)
        return http_fail(http, &err);

    uint64_t step =
        (uint64_t)json_integer_value(json_object_get(json_object_get(body, "process"), "pid"));
    Process process = find_process(http, step);
    if (!step || process.step != step ||
        !runner_cancel(http->runner, http->tenant, &process.run_id))
        return http_refuse(http, MHD_HTTP_NOT_FOUND, "no command with that pid is running");
    return http_send_json(http, MHD_HTTP_OK, json_object());
}
