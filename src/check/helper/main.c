/*
 * cloche-table: the only program that parses table files or runs a caller's SQL. It does a job
 * of check/table_job.h in a sandbox of its own.
 */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"
#include "check/helper/describe.h"
#include "check/helper/file_check.h"
#include "check/helper/look/look.h"
#include "check/helper/report.h"
#include "check/helper/sql/artifact_totals.h"
#include "check/helper/sql/coverage.h"
#include "check/helper/sql/precompute.h"
#include "check/helper/sql/precomputed.h"
#include "check/helper/sql/scratch_vfs.h"
#include "check/helper/sql/verdict.h"
#include "sandbox/layout.h"

/* A sequel only saves time. One that is late or long is left to a helper with limits of its own. */
enum { SEQUEL_SECONDS = 2 };

static void check(TableFiles *files, const Expect *expect, Purpose purpose)
{
    Checks checks = { 0 };
    Side side = purpose == PURPOSE_CHECK_OUTPUTS ? SIDE_OUTPUT : SIDE_INPUT;

    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].side == side)
            file_check(files, &files->items[i], expect->query_count > 0, &checks);

    bool have_passed = report_checks(&checks);
    if (have_passed && expect->query_count) {
        verdict_report(files, expect, purpose);
        return;
    }
    artifact_totals_check(files, NULL, &checks);
    report_checks(&checks);
    coverage_report(files, NULL);
    if (have_passed && purpose == PURPOSE_CHECK_INPUTS)
        precompute_report(files, NULL);
}

static void do_job(const TableJob *job, const Expect *expect, const SourceTools *tools)
{
    AUTO(table_files_free) TableFiles files = { 0 };
    AUTO(precomputed_free) Precomputed precomputed = { 0 };

    if (job->precomputed && !precomputed_read(job->precomputed, expect, &precomputed))
        report_need_of_inputs();
    files.shown = precomputed.conventions;
    files.precomputed = job->precomputed ? &precomputed : NULL;
    table_files_read(&files, SIDE_INPUT, &job->inputs, expect, tools);
    table_files_read(&files, SIDE_OUTPUT, &job->outputs, expect, tools);
    for (size_t i = 0; job->purpose == PURPOSE_DESCRIBE && i < files.count; i++) {
        AUTO(summary_free)
        FileSummary summary = job->sample.is_raw
                                  ? describe_raw_file(&files.items[i], job->sample.rows)
                                  : describe_file(&files.items[i], job->sample.rows);
        report_line("file", summary_to_json(&summary));
    }
    if (job->purpose != PURPOSE_DESCRIBE)
        check(&files, expect, job->purpose);
}

static bool put_artifacts(const StrList *names, Bytes rest)
{
    for (size_t i = 0; i < names->count; i++) {
        AUTO_FREE char *path = alloc_printf("%s/%s", side_names[SIDE_OUTPUT], names->items[i]);
        size_t size = strtoull(bytes_split(&rest, '\n').data, NULL, 10);

        if (size > rest.size || file_make_parents(AT_FDCWD, path, 0700) < 0 ||
            file_create_with(AT_FDCWD, path, 0600, bytes_head(rest, size)) < 0)
            return false;
        rest = bytes_skip(rest, size);
    }
    return true;
}

static void do_sequel(const SourceTools *tools)
{
    AUTO(buffer_free) Buffer message = { 0 };
    AUTO(expect_free) Expect expect = { 0 };
    AUTO(table_job_free) TableJob job = { 0 };

    report_line("ready", json_true());
    alarm(SEQUEL_SECONDS);
    if (file_read_fd(STDIN_FILENO, MIB(64), &message) < 0 || !message.size)
        return;
    alarm(SEQUEL_SECONDS);

    Bytes rest = buffer_bytes(&message);
    if (table_job_parse(bytes_split(&rest, '\n'), &job, &expect, &(Error){ 0 }) < 0 ||
        !put_artifacts(&job.outputs, rest))
        return;
    do_job(&job, &expect, tools);
    report_line("done", json_true());
}

int main(int argc, char **argv)
{
    AUTO(buffer_free) Buffer text = { 0 };
    AUTO(expect_free) Expect expect = { 0 };
    AUTO(table_job_free) TableJob job = { 0 };
    Scratch scratch = { SANDBOX_SCRATCH_FD, 0 };
    Error err = { .message = "it is started by cloche, not by hand" };

    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGXFSZ, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false); /* counting takes a lock each time */
    scratch_vfs_register(&scratch);
    if ((argc != 2 && argc != 4) || file_read(AT_FDCWD, argv[1], MIB(64), &text) < 0 ||
        table_job_parse(buffer_bytes(&text), &job, &expect, &err) < 0) {
        fprintf(stderr, "cloche-table: %s\n", err.message);
        return EXIT_FAILURE;
    }

    SourceTools tools = { &scratch, argc > 2 ? argv[2] : NULL, argv[argc - 1] };
    if (job.purpose == PURPOSE_LOOK)
        look_report(&job, &expect, &tools);
    else
        do_job(&job, &expect, &tools);
    report_line("done", json_true());
    if (job.purpose == PURPOSE_CHECK_INPUTS)
        do_sequel(&tools);
    return EXIT_SUCCESS;
}
