#include "model/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/utf8.h"

static const struct {
    const char *name;
    const char *next;
} outcomes[OUTCOME_COUNT] = {
    [OUTCOME_OK] = { "ok", "deliver" },
    [OUTCOME_CODE_ERROR] = { "code_error", "repair" },
    [OUTCOME_ARTIFACT_ERROR] = { "artifact_error", "repair" },
    [OUTCOME_CHECK_FAILED] = { "check_failed", "repair" },
    [OUTCOME_EXPECT_ERROR] = { "expect_error", "stop" },
    [OUTCOME_INPUT_ERROR] = { "input_error", "ask_user" },
    [OUTCOME_MISSING_PACKAGE] = { "missing_package", "stop" },
    [OUTCOME_TIMEOUT] = { "timeout", "stop" },
    [OUTCOME_OUT_OF_MEMORY] = { "out_of_memory", "stop" },
    [OUTCOME_OUTPUT_LIMIT] = { "output_limit", "stop" },
    [OUTCOME_DISK_LIMIT] = { "disk_limit", "stop" },
    [OUTCOME_PROCESS_LIMIT] = { "process_limit", "stop" },
    [OUTCOME_DENIED] = { "denied", "stop" },
    [OUTCOME_CANCELLED] = { "cancelled", "stop" },
    [OUTCOME_INTERRUPTED] = { "interrupted", "stop" },
    [OUTCOME_SYSTEM_ERROR] = { "system_error", "stop" },
};

const char *const rejection_names[] = {
    [REJECT_NOTHING] = "",
    [REJECT_LINK] = "link",
    [REJECT_NOT_REGULAR] = "not_regular",
    [REJECT_BAD_NAME] = "bad_name",
    [REJECT_FORBIDDEN_TYPE] = "forbidden_type",
    [REJECT_TOO_LARGE] = "too_large",
    [REJECT_TOO_MANY] = "too_many",
    [REJECT_PROGRAM] = "program",
    [REJECT_SENSITIVE] = "sensitive",
    [REJECT_ACTIVE_CONTENT] = "active_content",
    [REJECT_TYPE_MISMATCH] = "type_mismatch",
    [REJECT_COUNT] = NULL,
};

const char *const verified_by_names[] = { "none", "caller", "model" };

const char *outcome_name(Outcome outcome)
{
    return outcomes[outcome].name;
}

const char *outcome_next(Outcome outcome)
{
    return outcomes[outcome].next;
}

void result_set_outcome(RunResult *result, Outcome outcome, const char *format, ...)
{
    char raw[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(raw, sizeof(raw), format, args);
    va_end(args);

    free(result->message);
    result->message = utf8_printable(utf8_complete(bytes_of(raw)));
    result->outcome = outcome;
}

int result_end_phase(RunResult *result, Phase phase, int status)
{
    uint64_t now_us = clock_read_us(CLOCK_MONOTONIC);

    result->phase_us[phase] += now_us - result->phase_began_us;
    result->phase_began_us = now_us;
    return status;
}

int result_signal(const RunResult *result)
{
    int status = result->report.ending.wait_status;

    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int result_exit_code(const RunResult *result)
{
    int signal = result_signal(result);

    return signal ? 128 + signal : WEXITSTATUS(result->report.ending.wait_status);
}

bool result_timed_out(const RunResult *result)
{
    return result->report.ending.cause == KILLED_FOR_WALL_TIME ||
           result->report.ending.cause == KILLED_FOR_CPU;
}

static void append_end(Buffer *out, Bytes stream, size_t size, Bytes (*cut)(Bytes, size_t))
{
    AUTO(buffer_free) Buffer text = { 0 };

    /* Twice, because replacement characters make it grow. */
    utf8_append(&text, cut(stream, size));
    buffer_append(out, cut(buffer_bytes(&text), size));
}

bool result_excerpt(Bytes stream, uint64_t max_bytes, Buffer *out)
{
    static const Bytes marker = BYTES("\n[... cut ...]\n");

    if (stream.size <= max_bytes) {
        utf8_append(out, stream);
        return false;
    }

    size_t room = max_bytes >= 2 * marker.size ? max_bytes - marker.size : max_bytes;
    append_end(out, stream, room / 2, utf8_head);
    buffer_append(out, marker);
    append_end(out, stream, room - room / 2, utf8_tail);
    return true;
}

bool result_opened_input(const RunResult *result, const char *name)
{
    return !result_knows_opened_inputs(result) ||
           !strlist_has(&result->report.unopened_inputs, name);
}

bool result_knows_opened_inputs(const RunResult *result)
{
    return result->ran && result->report.has_tracked_inputs;
}

void outputs_reject(Outputs *outputs, const char *name, Rejection rejection)
{
    if (outputs->rejected_total++ < MAX_LISTED_REJECTIONS)
        *ARRAY_PUSH(outputs->rejected, outputs->rejected_count) =
            (RejectedFile){ utf8_printable(bytes_of(name)), rejection };
}

static void discard_files(const FileSink *sink, const StoredFiles *files)
{
    for (size_t i = 0; sink && i < files->count; i++)
        sink->discard(sink->context, &files->items[i].id);
}

void outputs_free(Outputs *outputs)
{
    discard_files(outputs->unkept_in, &outputs->artifacts);
    discard_files(outputs->unkept_in, &outputs->displays);
    stored_files_free(&outputs->artifacts);
    stored_files_free(&outputs->displays);
    for (size_t i = 0; i < outputs->rejected_count; i++)
        free(outputs->rejected[i].name);
    free(outputs->rejected);
    strlist_free(&outputs->reasons);
    strlist_free(&outputs->uncollected);
    strlist_free(&outputs->removed_inputs);
    snapshot_free(&outputs->snapshot);
    for (size_t i = 0; i < outputs->text_count; i++)
        buffer_free(&outputs->texts[i].text);
    free(outputs->texts);
    for (size_t i = 0; i < outputs->form_count; i++)
        buffer_free(&outputs->forms[i].text);
    free(outputs->forms);
    buffer_free(&outputs->value);
    buffer_free(&outputs->traceback);
    buffer_free(&outputs->error_message);
    *outputs = (Outputs){ 0 };
}

void fault_free(Fault *fault)
{
    free(fault->type);
    free(fault->message);
    free(fault->subject);
    *fault = (Fault){ 0 };
}

void result_forget_attempt(RunResult *result)
{
    free(TAKE_PTR(result->message));
    report_free(&result->report);
    fault_free(&result->fault);
    outputs_free(&result->outputs);
    checks_free(&result->checks);
    caveats_free(&result->caveats);
    result->report = (Report){ 0 };
    result->isolation = (Isolation){ 0 };
    result->ran = false;
}

void result_free(RunResult *result)
{
    result_forget_attempt(result);
    free(result->environment);
    *result = (RunResult){ 0 };
}
