#include <signal.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "engine/classify.h"
#include "unit.h"

typedef struct Row {
    Outcome outcome;
    const char *message; /* a part of it */
    Language language;
    const char *code;
    const char *input;
    ExitInfo ending;
    const char *errors;
    const char *fault; /* the shim's record, with | for each NUL */
    bool disk_was_full;
    bool was_denied;
} Row;

#define EXITED(code) .ending.wait_status = W_EXITCODE(code, 0)
#define KILLED(signal) .ending.wait_status = W_EXITCODE(0, signal)
#define HEAP_IS_FULL KILLED(SIGABRT), .errors = "FATAL ERROR: JavaScript heap out of memory"

static void classify(const Row *row, RunResult *result)
{
    AUTO(request_free) RunRequest request = request_new();
    Inventory inventory = { .packages = { (char *[]){ "numpy=2.0", NULL }, 1 },
                            .npm_packages = { (char *[]){ "lodash=4.0", NULL }, 1 } };
    StrList none = { 0 };

    request.language = row->language;
    request.limits.sandbox = (SandboxLimits){ 2000, 1000, MIB(512), 16, MIB(256), MIB(1) };
    buffer_append(&request.code, bytes_of(row->code));
    if (row->input)
        *ARRAY_PUSH(request.inputs, request.input_count) =
            (Input){ .name = alloc_string(row->input) };

    Report *report = &result->report;
    result->isolation.memory = "cgroup2";
    report->ending = row->ending;
    report->disk_was_full = row->disk_was_full;
    buffer_append(&report->streams[STREAM_STDERR], bytes_of(row->errors));
    for (const char *c = row->fault; c && *c; c++)
        buffer_append(&report->fault, (Bytes){ *c == '|' ? "" : c, 1 });
    if (row->was_denied)
        event_add(&report->events, EVENT_SYSCALL, SOURCE_KERNEL, "called mount");
    AUTO(spec_free) ExecSpec spec = spec_from_request(&request);
    classify_run(&spec, &(EnvInfo){ "data", &inventory, &none, &none }, result);
}

static void check(const Row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(result_free) RunResult result = { 0 };

        classify(&rows[i], &result);
        if (result.outcome != rows[i].outcome || !strstr(result.message, rows[i].message))
            fail_msg("row %zu: %s: %s", i, outcome_name(result.outcome), result.message);
    }
}

static void the_kernel_says_why_a_run_ended(void **state UNUSED)
{
    static const Row rows[] = {
        { OUTCOME_OK, "printed nothing", EXITED(0) },
        { OUTCOME_OK, "The code ran.", .errors = "a warning" },
        { OUTCOME_CODE_ERROR, "status 3", EXITED(3) },
        { OUTCOME_CODE_ERROR, "signal 11", KILLED(SIGSEGV) },
        { OUTCOME_TIMEOUT, "after its 2", .ending.cause = KILLED_FOR_WALL_TIME },
        { OUTCOME_TIMEOUT, "of CPU time", .ending.cause = KILLED_FOR_CPU },
        { OUTCOME_OUT_OF_MEMORY, "its 512", .ending.cause = KILLED_FOR_MEMORY },
        { OUTCOME_DISK_LIMIT, "its 256", .ending.cause = KILLED_FOR_DISK },
        { OUTCOME_OUTPUT_LIMIT, "its 1", .ending.cause = KILLED_FOR_OUTPUT },
        { OUTCOME_CANCELLED, "cancelled", .ending.cause = KILLED_FOR_CANCEL },
        { OUTCOME_INTERRUPTED, "total-memory", .ending.cause = KILLED_FOR_HOST_MEMORY },
        { OUTCOME_DENIED, "The code called mount.", .was_denied = true },
    };

    check(rows, ARRAY_SIZE(rows));
}

static void the_higher_rank_wins(void **state UNUSED)
{
    static const Row rows[] = {
        { OUTCOME_DENIED, "mount", .ending.cause = KILLED_FOR_CANCEL, .was_denied = true },
        { OUTCOME_OUT_OF_MEMORY, "memory", KILLED(SIGKILL), .ending.cause = KILLED_FOR_MEMORY,
          .disk_was_full = true },
        { OUTCOME_DISK_LIMIT, "disk", KILLED(SIGKILL), .ending.cause = KILLED_FOR_WALL_TIME,
          .disk_was_full = true },
        { OUTCOME_PROCESS_LIMIT, "its 16", KILLED(SIGKILL), .ending.cause = KILLED_FOR_WALL_TIME,
          .ending.out_of_processes = true },
        { OUTCOME_TIMEOUT, "stopped", KILLED(SIGKILL), .ending.cause = KILLED_FOR_WALL_TIME,
          .fault = "ModuleNotFoundError||1|PACKAGE|torch||" },
    };

    check(rows, ARRAY_SIZE(rows));
}

static void a_limit_counts_if_it_was_met_and_did_harm(void **state UNUSED)
{
    static const Row rows[] = {
        { OUTCOME_OK, "ran", .disk_was_full = true },
        { OUTCOME_OK, "ran", .ending.out_of_processes = true },
        { OUTCOME_DISK_LIMIT, "disk", .errors = "No space left on device", .disk_was_full = true },
        { OUTCOME_PROCESS_LIMIT, "processes", .ending.out_of_processes = true,
          .errors = "Cannot fork" },
        { OUTCOME_CODE_ERROR, "OSError", EXITED(1), .fault = "OSError||1|ENOSPC|||" },
        { OUTCOME_DISK_LIMIT, "disk", EXITED(1), .ending.peak_disk_bytes = MIB(250),
          .fault = "OSError||1|ENOSPC|||" },
        { OUTCOME_CODE_ERROR, "OSError", EXITED(1), .fault = "OSError||1|FORK|||" },
    };

    check(rows, ARRAY_SIZE(rows));
}

static void the_program_explains_its_failure(void **state UNUSED)
{
    static const Row rows[] = {
        { OUTCOME_CODE_ERROR, "raised KeyError on line 7: 'a'", EXITED(1),
          .fault = "KeyError|'a'|7||||" },
        { OUTCOME_OK, "ran", EXITED(0), .fault = "KeyError|'a'|7||||" },
        { OUTCOME_OUT_OF_MEMORY, "could not be given", EXITED(1),
          .fault = "MemoryError||1|ENOMEM|||" },
        { OUTCOME_INPUT_ERROR, "data: no rows", EXITED(2), .errors = "DATA_ERROR: no rows\n" },
        { OUTCOME_CODE_ERROR, "KeyError for 'a'", EXITED(2), .errors = "DATA_ERROR: 'a'\n" },
        { OUTCOME_CODE_ERROR, "status 1", EXITED(1), .errors = "DATA_ERROR: no rows\n" },
        { OUTCOME_CODE_ERROR, "is at input/a.csv", .input = "a.csv", EXITED(1),
          .fault = "OSError||1|ENOENT|/data/a.csv|read|" },
        { OUTCOME_DENIED, "read /data/a.csv", EXITED(1),
          .fault = "OSError||1|ENOENT|/data/a.csv|read|" },
        { OUTCOME_CODE_ERROR, "files go in output/", EXITED(1),
          .fault = "OSError||1|EROFS|/usr/a|write|" },
        { OUTCOME_DENIED, "read-only input/a.csv", .input = "a.csv", EXITED(1),
          .fault = "OSError||1|EROFS|/workspace/input/a.csv|write|" },
        { OUTCOME_MISSING_PACKAGE, "tried to install", .code = "pip install a", EXITED(1),
          .errors = "No module named pip" },
        { OUTCOME_CODE_ERROR, "status 1", EXITED(1), .errors = "No module named pip" },
    };

    check(rows, ARRAY_SIZE(rows));
}

static void each_language_is_read_in_its_own_way(void **state UNUSED)
{
    static const Row rows[] = {
        { OUTCOME_MISSING_PACKAGE, "--requirements FILE`, and the environment now has numpy.",
          LANGUAGE_PYTHON, EXITED(1), .fault = "Error||1|PACKAGE|a||" },
        { OUTCOME_MISSING_PACKAGE, "--npm PACKAGE`, and the environment now has lodash.",
          LANGUAGE_JAVASCRIPT, EXITED(1), .fault = "Error||1|PACKAGE|a||" },
        { OUTCOME_CODE_ERROR, "status 1", LANGUAGE_SHELL, EXITED(1),
          .fault = "Error||1|PACKAGE|a||" },
        { OUTCOME_DENIED, "read /data/a", LANGUAGE_BASH, EXITED(1),
          .errors = "cat: /data/a: No such file or directory" },
        { OUTCOME_CODE_ERROR, "status 1", LANGUAGE_PYTHON, EXITED(1),
          .errors = "cat: /data/a: No such file or directory" },
        { OUTCOME_CODE_ERROR, "SyntaxError on line 4", LANGUAGE_JAVASCRIPT, EXITED(1),
          .errors = "/workspace/main.js:4\n", .fault = "SyntaxError||0||||" },
        { OUTCOME_CODE_ERROR, "SyntaxError.", LANGUAGE_PYTHON, EXITED(1),
          .errors = "/workspace/main.py:4\n", .fault = "SyntaxError||0||||" },
        { OUTCOME_OUT_OF_MEMORY, "could not be given", LANGUAGE_JAVASCRIPT, HEAP_IS_FULL },
        { OUTCOME_CODE_ERROR, "signal 6", LANGUAGE_SHELL, HEAP_IS_FULL },
        { OUTCOME_OUT_OF_MEMORY, "its 512", LANGUAGE_SHELL, HEAP_IS_FULL,
          .ending.peak_memory_bytes = MIB(400) },
    };

    check(rows, ARRAY_SIZE(rows));
}

static void an_error_of_cloche_is_classified_by_its_kind(void **state UNUSED)
{
    static const struct {
        ErrorKind kind;
        bool ran;
        bool was_denied;
        Outcome outcome;
    } rows[] = {
        { ERROR_CANCELLED, false, false, OUTCOME_CANCELLED },
        { ERROR_INTERRUPTED, true, false, OUTCOME_INTERRUPTED },
        { ERROR_NO_MEMORY, false, false, OUTCOME_INTERRUPTED },
        { ERROR_FORBIDDEN, false, true, OUTCOME_DENIED },
        { ERROR_FORBIDDEN, false, false, OUTCOME_SYSTEM_ERROR },
        { ERROR_INPUT, false, false, OUTCOME_INPUT_ERROR },
        { ERROR_INPUT, true, false, OUTCOME_SYSTEM_ERROR },
        { ERROR_FAILED, false, false, OUTCOME_SYSTEM_ERROR },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(result_free) RunResult result = { .ran = rows[i].ran };

        if (rows[i].was_denied)
            event_add(&result.report.events, EVENT_NETWORK, SOURCE_PROXY, "asked for a host");
        classify_failure(&(Error){ .kind = rows[i].kind }, &result);
        assert_row(i, result.outcome == rows[i].outcome);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_says_why_a_run_ended),
        cmocka_unit_test(the_higher_rank_wins),
        cmocka_unit_test(a_limit_counts_if_it_was_met_and_did_harm),
        cmocka_unit_test(the_program_explains_its_failure),
        cmocka_unit_test(each_language_is_read_in_its_own_way),
        cmocka_unit_test(an_error_of_cloche_is_classified_by_its_kind),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
