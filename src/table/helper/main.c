/*
 * cloche-table: the only program that parses table files or runs a caller's SQL. It does one job,
 * of table/job.h, in a sandbox of its own.
 */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"
#include "sandbox/layout.h"
#include "table/helper/contents.h"
#include "table/helper/describe.h"
#include "table/helper/query.h"
#include "table/helper/scratch.h"
#include "table/helper/tell.h"
#include "table/job.h"

static void describe(Side side, const StrList *names, const FileExpects *listed, uint64_t rows)
{
    for (size_t i = 0; i < names->count; i++) {
        AUTO(book_free) Book book = book_read(side, names->items[i], listed);
        AUTO(summary_free) FileSummary summary = describe_book(&book, rows);
        tell_file(&summary);
    }
}

static void read_books(Books *books, Side side, const StrList *names, const FileExpects *listed)
{
    for (size_t i = 0; i < names->count; i++) {
        Book book = book_read(side, names->items[i], listed);
        *ARRAY_PUSH(books->items, books->count) = book;
    }
}

static bool check_contents(const Books *books, const Expect *expect)
{
    Checks checks = { 0 };

    for (size_t i = 0; i < books->count; i++)
        contents_check(books, &books->items[i], expect->query_count > 0, &checks);

    /* A wrong total leaves the rows to be checked. */
    const Check *worst = checks_worst(&checks);
    bool is_usable = !worst || worst->blame == BLAME_RESULT;
    tell_checks(&checks);
    return is_usable;
}

static int promise_artifacts(Schema *schema, const FileExpects *artifacts, Error *err)
{
    for (size_t i = 0; i < artifacts->count; i++) {
        const FileExpect *artifact = &artifacts->items[i];
        AUTO_FREE char *table = expect_table_name(artifacts, artifact->name);

        if (table && artifact->columns.count &&
            schema_promise(schema, table, &artifact->columns, err) < 0)
            return error_wrap(err, "the columns of %s", artifact->name);
    }
    return 0;
}

static void check_queries(const Books *books, const Expect *expect, Purpose purpose)
{
    AUTO(schema_close) Schema schema = { 0 };
    Checks checks = { 0 };
    Trial trial = { &schema, books, NULL, &checks };
    Error err;

    tell_doing("queries", BLAME_EXPECTATION, "Preparing the queries");
    if (schema_open(&schema, books, &err) < 0 ||
        (purpose == PURPOSE_REHEARSE && promise_artifacts(&schema, &expect->artifacts, &err) < 0)) {
        checks_add(&checks, "queries", LAYER_DATA, BLAME_EXPECTATION, "No query can run: %s.",
                   err.message);
        tell_checks(&checks);
        return;
    }

    for (trial.query = expect->queries; trial.query < expect->queries + expect->query_count;
         trial.query++)
        query_announce(&trial);
    for (trial.query = expect->queries; trial.query < expect->queries + expect->query_count;
         trial.query++) {
        if (purpose == PURPOSE_CHECK_OUTPUTS)
            query_reconcile(&trial);
        else
            query_foresee(&trial, purpose == PURPOSE_REHEARSE);
        tell_checks(&checks);
    }
}

/* The artifacts come first: if they won't do, large inputs need not be read at all. */
static void check(const TableJob *job, const Expect *expect)
{
    AUTO(books_free) Books books = { 0 };
    bool is_after = job->purpose == PURPOSE_CHECK_OUTPUTS;

    read_books(&books, SIDE_OUTPUT, &job->outputs, &expect->artifacts);
    if (is_after && !check_contents(&books, expect))
        return;
    read_books(&books, SIDE_INPUT, &job->inputs, &expect->inputs);
    if ((is_after || check_contents(&books, expect)) && expect->query_count)
        check_queries(&books, expect, job->purpose);
}

int main(int argc, char **argv)
{
    AUTO(buffer_free) Buffer text = { 0 };
    AUTO(expect_free) Expect expect = { 0 };
    AUTO(job_free) TableJob job = { 0 };
    Error err = { .message = "it is started by cloche, not by hand" };

    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGXFSZ, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false); /* counting takes a lock each time */
    scratch_register(SANDBOX_SCRATCH_FD);
    if (argc != 2 || file_read(AT_FDCWD, argv[1], MIB(64), &text) < 0 ||
        job_parse(buffer_bytes(&text), &job, &expect, &err) < 0) {
        fprintf(stderr, "cloche-table: %s\n", err.message);
        return EXIT_FAILURE;
    }

    if (job.purpose == PURPOSE_DESCRIBE) {
        describe(SIDE_INPUT, &job.inputs, &expect.inputs, job.sample_rows);
        describe(SIDE_OUTPUT, &job.outputs, &expect.artifacts, job.sample_rows);
    } else {
        check(&job, &expect);
    }
    tell_done();
    return EXIT_SUCCESS;
}
