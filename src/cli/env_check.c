/*
 * cloche env check: runs sample analyses in an environment and compares what they print.
 *
 * A sample is NAME.py or NAME.js beside NAME.out. A first line "# needs: a b" names the packages
 * without which it is skipped. Every other file in the folder is an input.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "backend/local/env_probe.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/utf8.h"
#include "cli/build_request.h"
#include "cli/commands.h"

typedef enum Verdict {
    SAMPLE_PASSED,
    SAMPLE_FAILED,
    SAMPLE_SKIPPED,
    VERDICT_COUNT,
} Verdict;

static const char *const verdict_names[VERDICT_COUNT] = { "passed", "failed", "skipped" };

typedef struct Checker {
    Runner *runner;
    EnvProbe probe;
    char *folder;
    StrList files;
    int signal_fd;
} Checker;

static void checker_free(Checker *checker)
{
    runner_free(checker->runner);
    env_probe_free(&checker->probe);
    free(checker->folder);
    strlist_free(&checker->files);
    fd_close(&checker->signal_fd);
}

static bool is_sample(const char *file)
{
    return bytes_equal_any(bytes_of(path_extension(file)), WORDS("py", "js"));
}

static bool lacks_a_package(const Inventory *inventory, Bytes code, Buffer *detail)
{
    Bytes needs = bytes_split(&code, '\n');

    if (!bytes_starts_with(needs, "# needs:") || !bytes_seek(&needs, ":"))
        return false;
    while (needs.size) {
        Bytes package = bytes_trim(bytes_split(&needs, ' '));
        if (package.size && !inventory_has(inventory, package))
            buffer_printf(detail, "%s%.*s", detail->size ? ", " : "needs ", (int)package.size,
                          package.data);
    }
    return detail->size > 0;
}

static void add_inputs(const Checker *checker, RunRequest *request)
{
    for (size_t i = 0; i < checker->files.count; i++) {
        const char *file = checker->files.items[i];
        AUTO_FREE char *path = alloc_printf("%s/%s", checker->folder, file);
        struct stat st;

        if (!is_sample(file) && strcmp(path_extension(file), "out") != 0 && stat(path, &st) == 0 &&
            S_ISREG(st.st_mode))
            build_add_file(request, file, path, st.st_size);
    }
}

/* Line endings aside, since an editor may have saved the expected ones. */
static Verdict compare(Bytes wanted, Bytes got, Buffer *detail)
{
    for (int number = 1; wanted.size || got.size; number++) {
        AUTO_FREE char *wanted_line = utf8_printable(bytes_trim(bytes_split(&wanted, '\n')));
        AUTO_FREE char *got_line = utf8_printable(bytes_trim(bytes_split(&got, '\n')));
        if (strcmp(wanted_line, got_line) != 0) {
            buffer_printf(detail, "line %d is \"%.200s\", not \"%.200s\"", number, got_line,
                          wanted_line);
            return SAMPLE_FAILED;
        }
    }
    return SAMPLE_PASSED;
}

/* Returns a verdict, or fails if there is no point in going on. */
static int check_sample(const Checker *checker, const char *file, Buffer *detail, Error *err)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", checker->folder, file);
    AUTO_FREE char *answer = alloc_printf("%.*sout", (int)(path_extension(path) - path), path);
    AUTO(request_free) RunRequest request = request_new();
    AUTO(result_free) RunResult result = { 0 };
    AUTO(buffer_free) Buffer wanted = { 0 };
    Run *run;

    if (file_read(AT_FDCWD, path, MAX_REQUEST_BYTES, &request.code) < 0)
        return error_errno(err, "read %s", path);
    if (file_read(AT_FDCWD, answer, MAX_REQUEST_BYTES, &wanted) < 0)
        return error_errno(err, "read what %s should print from %s", file, answer);
    if (lacks_a_package(&checker->probe.inventory, buffer_bytes(&request.code), detail))
        return SAMPLE_SKIPPED;

    request.language = language_of_file(file, LANGUAGE_PYTHON);
    request.layout = LAYOUT_FLAT;
    request.environment = alloc_string(checker->probe.manifest.name);
    request.user = alloc_string("env check");
    add_inputs(checker, &request);
    if (runner_admit(checker->runner, &request, &run, err) < 0)
        return error_return(err);

    run_perform(run, &(ExecIO){ .cancel = { checker->signal_fd, -1 }, .stdin_fd = -1 }, &result);
    if (result.outcome == OUTCOME_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (result.outcome == OUTCOME_OK)
        return (int)compare(buffer_bytes(&wanted),
                            buffer_bytes(&result.report.streams[STREAM_STDOUT]), detail);
    buffer_printf(detail, "%s: %s", outcome_name(result.outcome), result.message);
    return SAMPLE_FAILED;
}

static int set_up(Checker *checker, Settings *settings, const char *name, Error *err)
{
    RunConfig *config = &settings->engine;

    checker->folder = settings->samples
                          ? alloc_string(settings->samples)
                          : alloc_printf("%s/environments/samples", config->install_folder);
    if (file_list(AT_FDCWD, checker->folder, &checker->files) < 0)
        return error_errno(err, "read the samples in %s", checker->folder);
    if (env_probe_run(config, env_probe_resolve_name(config, &config->tenants.defaults, name),
                      &checker->probe, err) < 0 ||
        command_catch_signals(&checker->signal_fd, err) < 0)
        return error_return(err);
    return command_new_runner(config, &checker->runner, err);
}

int command_env_check(Settings *settings, const char *name, Error *err)
{
    AUTO(checker_free) Checker checker = { .probe = ENV_PROBE_EMPTY, .signal_fd = -1 };
    json_auto_t *samples = json_array();
    int counts[VERDICT_COUNT] = { 0 };

    if (set_up(&checker, settings, name, err) < 0)
        return error_return(err);

    for (size_t i = 0; i < checker.files.count; i++) {
        const char *file = checker.files.items[i];
        AUTO(buffer_free) Buffer detail = { 0 };
        if (!is_sample(file))
            continue;

        int verdict = check_sample(&checker, file, &detail, err);
        if (verdict < 0)
            return verdict;
        counts[verdict]++;
        json_array_append_new(samples, json_pack("{so ss so}", "name", json_from_text(file),
                                                 "status", verdict_names[verdict], "detail",
                                                 json_from_bytes(buffer_bytes(&detail))));
        if (!settings->json)
            printf("%-8s %s%s%s\n", verdict_names[verdict], file, detail.size ? ": " : "",
                   buffer_bytes(&detail).data);
        fflush(stdout);
    }

    bool passed = counts[SAMPLE_PASSED] > 0 && counts[SAMPLE_FAILED] == 0;
    if (settings->json)
        json_print_line(json_pack("{ss ss sb sO}", "name", checker.probe.manifest.name, "digest",
                                  checker.probe.inventory.digest.text, "passed", passed, "samples",
                                  samples));
    else
        printf("%d passed, %d failed, %d skipped\n", counts[SAMPLE_PASSED], counts[SAMPLE_FAILED],
               counts[SAMPLE_SKIPPED]);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
