#include "api/compat/open_terminal/script.h"

#include <signal.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/install.h"
#include "base/utf8.h"
#include "session/processes.h"

enum {
    EXIT_INVALID = 2,
    EXIT_NOT_FOUND = 3,
    MAX_COMPLAINT_BYTES = 800,
    BLOCK_BYTES = 65536,
};

/* Its record has the script's name and arguments. -I keeps the user's own modules out of it. */
static int start(const HttpRequest *http, const UserSession *session, const Script *script,
                 Follower *follower, Process **ret_process, Error *err)
{
    AUTO(process_options_free) ProcessOptions options = process_options_new(&session->ref.id);
    AUTO(strlist_free) StrList argv = { 0 };
    AUTO(buffer_free) Buffer source = { 0 };
    Buffer *shown = &options.request.code;

    if (install_read_runtime(http->config->install_folder, script->name, &source, err) < 0)
        return error_return(err);
    strlist_add_pair(&argv, "python3", "-I");
    strlist_add_pair(&argv, "-c", source.data);
    for (const char *const *argument = script->arguments; *argument; argument++)
        strlist_add(&argv, *argument);
    process_options_set_arguments(&options, &argv);

    buffer_free(shown);
    buffer_printf(shown, "# %s", script->name);
    for (const char *const *argument = script->arguments; *argument; argument++)
        buffer_printf(shown, " %s", *argument);
    http_set_caller(http, &options.request);
    return processes_start(&session->ref, &options, follower, ret_process, err);
}

static int refuse_as_slow(const Script *script, Error *err)
{
    return error_set(err, ERROR_INVALID, "this was stopped after %s; ask for less",
                     quantity_format(script->timeout_ms, UNIT_MS).text);
}

static int judge(const Script *script, const ProcessEnd *end, Bytes complaint, Error *err)
{
    AUTO_FREE char *line = utf8_printable(bytes_trim(complaint));

    if (end->exit_code == 0 && !end->signal)
        return 0;
    if (end->exit_code == EXIT_INVALID || end->exit_code == EXIT_NOT_FOUND)
        return error_set(err, end->exit_code == EXIT_INVALID ? ERROR_INVALID : ERROR_NOT_FOUND,
                         "%s", line);
    return error_set(err, ERROR_FAILED, "%s failed in the sandbox: %s", script->name,
                     *line ? line : bytes_of(end->message).data);
}

/* The end is taken before the output, since none comes after it. */
static int collect(HttpRequest *http, const SessionRef *ref, const Script *script, Process *process,
                   Follower *follower, Error *err)
{
    AUTO(buffer_free) Buffer complaint = { 0 };
    AUTO_CLOSE int caller_fd = http_copy_socket(http);
    uint64_t deadline_ms = clock_now_ms() + script->timeout_ms;

    while (clock_now_ms() < deadline_ms &&
           processes_await(ref, process, follower->offset, (uint64_t)clock_left_ms(deadline_ms),
                           &(Cancel){ -1, caller_fd })) {
        AUTO(buffer_free) Buffer part = { 0 };
        ProcessEnd end = process_end(process);
        Stream stream;

        if (!process_read_on(process, follower, &stream, &part)) {
            if (end.has_exited)
                return judge(script, &end, buffer_bytes(&complaint), err);
        } else if (stream == STREAM_STDERR) {
            buffer_append(&complaint,
                          bytes_head(buffer_bytes(&part), MAX_COMPLAINT_BYTES - complaint.size));
        } else if (http->large_body.size + part.size > script->max_bytes) {
            return error_set(err, ERROR_QUOTA, "the reply would be over %s; ask for less",
                             quantity_format(script->max_bytes, UNIT_BYTES).text);
        } else if (large_body_add(&http->large_body, buffer_bytes(&part), err) < 0) {
            return error_return(err);
        }
    }
    return sessions_have_drained(ref->sessions)
               ? error_set(err, ERROR_FAILED, "the service is shutting down")
               : refuse_as_slow(script, err);
}

int script_run(HttpRequest *http, const UserSession *session, const Script *script, Error *err)
{
    AUTO(process_release) Process *process = NULL;
    Follower follower;

    if (start(http, session, script, &follower, &process, err) < 0)
        return error_return(err);

    int status = collect(http, &session->ref, script, process, &follower, err);
    process_unfollow(process, &follower);
    if (status < 0)
        processes_signal(&session->ref, process, SIGKILL, &(Error){ 0 });
    return status;
}

static ssize_t read_on(void *body, uint64_t position, char *room, size_t size)
{
    AUTO(buffer_free) Buffer block = { 0 };
    Bytes part;

    if (large_body_read(body, position, size, &block, &part, &(Error){ 0 }) < 0 || !part.size)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    memcpy(room, part.data, part.size);
    return (ssize_t)part.size;
}

/* The body lasts until the reply has been sent. */
struct MHD_Response *script_response(HttpRequest *http)
{
    return MHD_create_response_from_callback(http->large_body.size, BLOCK_BYTES, read_on,
                                             &http->large_body, NULL);
}
