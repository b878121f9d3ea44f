#include "check/verifier.h"

#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "model/markdown_fence.h"

#define CHECK_NAME "verifier"

enum {
    REASON_BYTES = 1000,
    EXIT_NO_COMMAND = 127,
    EXIT_SHELL_SYNTAX = 2,
};

/* Code that did not compile is in no stack. */
static bool has_started(Bytes errors)
{
    while (errors.size) {
        Bytes line = bytes_trim(bytes_split(&errors, '\n'));
        if (bytes_starts_with(line, "Traceback (most recent") ||
            (bytes_starts_with(line, "at ") && bytes_contains_any(line, WORDS("/main.", "JSON."))))
            return true;
    }
    return false;
}

/* A KeyError or a failed assertion may be the artifact's doing. None of these can be. */
static bool is_its_own_mistake(const RunResult *result, Language language)
{
    Bytes errors = buffer_bytes(&result->report.streams[STREAM_STDERR]);
    Bytes type = bytes_of(result->fault.type);
    int code = result_exit_code(result);

    if (!language_spec(language)->reports_faults)
        return code == EXIT_NO_COMMAND ||
               (code == EXIT_SHELL_SYNTAX &&
                bytes_contains(errors, language_spec(language)->script) &&
                bytes_contains_any(errors, WORDS("yntax error", "unexpected EOF")));
    if (bytes_contains_any(type, WORDS("NameError", "ImportError", "ModuleNotFoundError",
                                       "ReferenceError", "IndentationError", "TabError")))
        return true;

    if (bytes_equal(type, "AttributeError"))
        return bytes_starts_with(bytes_of(result->fault.message), "module '");

    /* JSON.parse(), BigInt() and ast.literal_eval() raise this one too. */
    return bytes_equal(type, "SyntaxError") && !has_started(errors);
}

static char *reason_of(const RunResult *result)
{
    const Buffer *streams = result->report.streams;
    Bytes said = bytes_trim(buffer_bytes(&streams[STREAM_STDERR]));
    const Fault *fault = &result->fault;
    AUTO(buffer_free) Buffer reason = { 0 };

    if (fault->type)
        buffer_printf(&reason, "%s on line %u%s%.800s", fault->type, fault->line,
                      *fault->message ? ": " : "", fault->message);
    else
        buffer_append(&reason, utf8_tail(said, REASON_BYTES));

    Bytes printed = utf8_tail(bytes_trim(buffer_bytes(&streams[STREAM_STDOUT])), REASON_BYTES);
    buffer_append(&reason, bytes_of(reason.size && printed.size ? "; " : ""));
    buffer_append(&reason, printed);
    return utf8_printable(buffer_bytes(&reason));
}

static void add_check(const RunResult *result, Language language, Checks *checks)
{
    AUTO_FREE char *reason = reason_of(result);
    Bytes message = bytes_of(result->message);
    bool ended_itself = result->outcome == OUTCOME_CODE_ERROR && !result_signal(result);

    if (result->outcome == OUTCOME_OK) {
        checks_add(checks, CHECK_NAME, LAYER_BUSINESS, BLAME_NOTHING, "The verifier passed it%s%s",
                   *reason ? ": " : ".", reason);
    } else if (result->outcome == OUTCOME_INPUT_ERROR) {
        checks_add(checks, CHECK_NAME, LAYER_BUSINESS, BLAME_INPUT, "The verifier says: %s",
                   reason);
    } else if (ended_itself && !is_its_own_mistake(result, language)) {
        checks_add(checks, CHECK_NAME, LAYER_BUSINESS, BLAME_RESULT,
                   "The verifier exited with status %d%s%s", result_exit_code(result),
                   *reason ? ": " : ".", reason)
            ->hint = alloc_printf("the result was refused%s%s", *reason ? ": " : "", reason);
    } else {
        bool is_shell = !language_spec(language)->reports_faults;
        bool is_about_code = bytes_starts_with(message, "The code ");
        checks_add(checks, CHECK_NAME, LAYER_BUSINESS, BLAME_EXPECTATION, "The verifier %s%s%s%s",
                   is_about_code ? "" : "can't run. ",
                   bytes_skip(message, is_about_code ? strlen("The code ") : 0).data,
                   is_shell ? " " : "", is_shell ? reason : "");
    }
}

int verifier_run(const ParentRun *parent, const Buffer *checked_stdout, Checks *checks, Error *err)
{
    Language language = parent->expect->verifier_language;
    Bytes code = fence_unwrap(buffer_bytes(&parent->expect->verifier_code));
    AUTO(spec_free) ExecSpec subrun = subrun_new(parent, EXEC_RUN, language, code);
    AUTO(result_free) RunResult result = { 0 };

    subrun.stdin_bytes = buffer_bytes(checked_stdout);
    strlist_extend(&subrun.env, &parent->spec->env);
    for (size_t i = 0; i < parent->input_count; i++)
        subrun_add_input(&subrun, &parent->inputs[i]);
    for (size_t i = 0; i < parent->artifacts->count; i++)
        subrun_add_artifact(&subrun, parent, &parent->artifacts->items[i]);

    int status = subrun_run(&subrun, parent, &result, err);
    if (status == 0)
        add_check(&result, language, checks);
    else if (!result.isolation.memory && status == -ERROR_NO_PROGRAM)
        checks_add(checks, CHECK_NAME, LAYER_BUSINESS, BLAME_EXPECTATION,
                   "The verifier can't run: %s.", err->message);
    else
        return error_wrap(err, "run the verifier");
    return 0;
}
