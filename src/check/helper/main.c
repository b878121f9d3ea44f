/*
 * cloche-table: the only program that parses table files or runs a caller's SQL. It does one job,
 * of check/table_job.h, in a sandbox of its own.
 */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "base/file.h"
#include "base/quantity.h"
#include "check/helper/describe.h"
#include "check/helper/file_check.h"
#include "check/helper/report.h"
#include "check/helper/sql/artifact_totals.h"
#include "check/helper/sql/coverage.h"
#include "check/helper/sql/scratch_vfs.h"
#include "check/helper/sql/verdict.h"
#include "sandbox/layout.h"

static bool check_contents(const Books *books, Side side, const Expect *expect)
{
    Checks checks = { 0 };

    for (size_t i = 0; i < books->count; i++)
        if (books->items[i].side == side)
            contents_check(books, &books->items[i], expect->query_count > 0, &checks);
    return tell_checks(&checks);
}

static void check(Books *books, const Expect *expect, Purpose purpose)
{
    Checks checks = { 0 };
    bool is_usable =
        check_contents(books, purpose == PURPOSE_CHECK_OUTPUTS ? SIDE_OUTPUT : SIDE_INPUT, expect);

    if (is_usable && expect->query_count) {
        verdict_give(books, expect, purpose);
        return;
    }
    artifact_totals_check(books, NULL, &checks);
    tell_checks(&checks);
    coverage_tell(books, NULL);
}

static void do_job(const TableJob *job, const Expect *expect, const SourceTools *tools)
{
    AUTO(books_free) Books books = { 0 };

    books_read(&books, SIDE_INPUT, &job->inputs, expect, tools);
    books_read(&books, SIDE_OUTPUT, &job->outputs, expect, tools);
    for (size_t i = 0; job->purpose == PURPOSE_DESCRIBE && i < books.count; i++) {
        AUTO(summary_free) FileSummary summary = describe_book(&books.items[i], job->sample_rows);
        tell_file(&summary);
    }
    if (job->purpose != PURPOSE_DESCRIBE)
        check(&books, expect, job->purpose);
}

int main(int argc, char **argv)
{
    AUTO(buffer_free) Buffer text = { 0 };
    AUTO(expect_free) Expect expect = { 0 };
    AUTO(job_free) TableJob job = { 0 };
    Spool spool = { SANDBOX_SCRATCH_FD, 0 };
    Error err = { .message = "it is started by cloche, not by hand" };

    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGXFSZ, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false); /* counting takes a lock each time */
    scratch_register(&spool);
    if ((argc != 2 && argc != 4) || file_read(AT_FDCWD, argv[1], MIB(64), &text) < 0 ||
        job_parse(buffer_bytes(&text), &job, &expect, &err) < 0) {
        fprintf(stderr, "cloche-table: %s\n", err.message);
        return EXIT_FAILURE;
    }

    do_job(&job, &expect, &(SourceTools){ &spool, argc > 2 ? argv[2] : NULL, argv[argc - 1] });
    tell_done();
    return EXIT_SUCCESS;
}
