/* cloche run: runs one script, and copies its artifacts out. */
#include <limits.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/build_request.h"
#include "cli/commands.h"
#include "cli/export_artifacts.h"
#include "cli/print_checks.h"
#include "cli/terminal.h"
#include "model/result_json.h"
#include "sandbox/isolation.h"

typedef struct Terminal {
    Cancel cancel;
    bool mid_line[STREAM_COUNT];
} Terminal;

/* A reader that has gone, as `head` does, ends the run. One that stalls can't keep Ctrl-C out. */
static bool pass_through(void *context, Stream stream, Bytes bytes)
{
    Terminal *terminal = context;
    int fd = stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
    struct pollfd fds[CANCEL_FDS + 1] = { [CANCEL_FDS] = { fd, POLLOUT, 0 } };

    terminal->mid_line[stream] = bytes.data[bytes.size - 1] != '\n';
    cancel_watch(&terminal->cancel, fds);
    for (; bytes.size; bytes = bytes_skip(bytes, PIPE_BUF)) {
        TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1));
        if (!fds[CANCEL_FDS].revents || file_write_fd(fd, bytes_head(bytes, PIPE_BUF)) < 0)
            return false;
    }
    return true;
}

/* A guest gets all of a run's stdin with its request. */
static int read_stdin_ahead(RunRequest *request, Error *err)
{
    if (!isatty(STDIN_FILENO) &&
        file_read_fd(STDIN_FILENO, MAX_REQUEST_BYTES, &request->stdin_bytes) < 0)
        return error_errno(err, "read stdin, of which a VM takes up to 64 MiB");
    return 0;
}

/* Reading a terminal from the background would stop us, though the program may never ask. */
static bool may_read_stdin(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);

    return foreground < 0 || foreground == getpgrp();
}

static void print_summary(const RunResult *result, const Expect *expect, const Export *export,
                          const Terminal *terminal)
{
    const Outputs *outputs = &result->outputs;
    AUTO(strlist_free) StrList rejected = { 0 };
    AUTO(buffer_free) Buffer line = { 0 };
    uint64_t taken_us = result->report.ending.wall_us + result->phase_us[PHASE_VERIFY];

    if (terminal->mid_line[STREAM_STDERR] ||
        (terminal->mid_line[STREAM_STDOUT] && isatty(STDOUT_FILENO)))
        fputc('\n', stderr);
    print_check_differences(stderr, &result->checks);
    buffer_printf(&line, "cloche: %s", outcome_name(result->outcome));
    if (result->ran)
        buffer_printf(&line, " in %s", quantity_format(taken_us / 1000, UNIT_MS).text);
    if (result->ran && isolation_find(result->isolation.mode) != ISOLATION_DEFAULT)
        buffer_printf(&line, " under %s%s", result->isolation.mode,
                      result->isolation.is_emulated ? " (emulated)" : "");
    if (result->verified_by != VERIFIED_BY_NONE)
        buffer_printf(&line, ", verified");
    if (result->outcome != OUTCOME_OK || outputs->uncollected.count) {
        Bytes message = bytes_of(result->message);
        message.size -= message.data[message.size - 1] == '.';
        buffer_printf(&line, ": %.*s", (int)message.size, message.data);
    }

    for (size_t i = 0; i < outputs->rejected_count; i++) {
        const RejectedFile *file = &outputs->rejected[i];
        strlist_adopt(&rejected,
                      alloc_printf("%s (%s: %s)", file->name, rejection_names[file->rejection.code],
                                   file->rejection.reason));
    }
    print_append_caveats(&line, result, expect_verifies(expect));
    if (outputs->text_count)
        buffer_printf(&line, "; made %zu text display%s, which --json gives", outputs->text_count,
                      outputs->text_count == 1 ? "" : "s");
    terminal_append_names(&line, "; wrote ", ", ", &export->paths);
    terminal_append_names(&line, "; without --overwrite, kept the existing ", ", ", &export->kept);
    terminal_append_names(&line, "; rejected ", ", ", &rejected);
    fprintf(stderr, "%s\n", line.data);
}

static int exit_code_of(const RunResult *result)
{
    if (result->outcome == OUTCOME_OK)
        return EXIT_SUCCESS;
    if (result->outcome == OUTCOME_TIMEOUT)
        return EXIT_TIMEOUT;
    if (result->outcome == OUTCOME_SYSTEM_ERROR)
        return EXIT_COULD_NOT;

    bool ended_itself = result->ran && result->report.ending.cause == EXITED_BY_ITSELF;
    return ended_itself && result_exit_code(result) ? result_exit_code(result) : EXIT_FAILURE;
}

static int run_once(const Settings *settings, Runner *runner, RunRequest *request, ExecIO io,
                    Error *err)
{
    AUTO(result_free) RunResult result = { 0 };
    AUTO_FREE char *failed_folder = alloc_printf("%s/failed", settings->out);
    AUTO(export_free) Export export = { .overwrite = settings->overwrite };
    Terminal terminal = { .cancel = io.cancel };
    Error unwritten;
    Run *run;

    if (runner_admit(runner, request, &run, err) < 0)
        return error_return(err);
    io.on_output = settings->json ? NULL : pass_through;
    io.context = &terminal;
    io.may_stall = !settings->json;
    run_perform(run, &io, &result);

    export.folder = result.outcome == OUTCOME_OK ? settings->out : failed_folder;

    int status = export_artifacts(&export, runner_store(runner), &result.outputs, &unwritten);
    if (settings->json)
        json_print_line(result_to_json(&result));
    if (!settings->quiet || result.outcome != OUTCOME_OK || export.kept.count ||
        result.outputs.rejected_total)
        print_summary(&result, &request->expect, &export, &terminal);
    if (status < 0) {
        fprintf(stderr, "cloche: %s; the run's files are in %s/files\n", unwritten.message,
                store_folder(runner_store(runner)));
        return EXIT_COULD_NOT;
    }
    return exit_code_of(&result);
}

int command_run(Settings *settings, Error *err)
{
    AUTO(request_free) RunRequest request = request_new();
    AUTO_CLOSE int signal_fd = -1;
    bool stdin_is_free;
    Runner *runner;

    if (build_request(settings, &request, &stdin_is_free, err) < 0)
        return command_fail_as_usage(err);
    if (stdin_is_free && tenants_find(&settings->engine.tenants, request.tenant)->has_vm) {
        stdin_is_free = false;
        if (read_stdin_ahead(&request, err) < 0)
            return command_fail_as_usage(err);
    }
    if (command_catch_signals(&signal_fd, err) < 0 ||
        command_new_runner(&settings->engine, &runner, err) < 0)
        return error_return(err);

    ExecIO io = {
        .cancel = { signal_fd, -1 },
        .stdin_fd = stdin_is_free && may_read_stdin() ? STDIN_FILENO : -1,
    };
    int code = run_once(settings, runner, &request, io, err);
    runner_free(runner);
    return code;
}
