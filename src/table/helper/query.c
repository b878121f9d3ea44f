#include "table/helper/query.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "table/helper/blanks.h"
#include "table/helper/compare.h"
#include "table/helper/tell.h"
#include "table/sql.h"

#define JUDGE(trial, blame, ...)                                                                   \
    checks_add((trial)->checks, (trial)->query->name, LAYER_DATA, blame, __VA_ARGS__)

static const char *const half_names[] = { "actual", "expected" };

static const char *text_of(const Query *query, Half half)
{
    return half == HALF_ACTUAL ? query->actual : query->expected;
}

void query_announce(const Trial *trial)
{
    for (Half half = 0; half < HALF_COUNT; half++) {
        AUTO(statement_free) sqlite3_stmt *statement = NULL;
        Error later;
        schema_prepare(trial->schema, text_of(trial->query, half), &statement, &later);
    }
}

/* A table is missing if its file, or that sheet, could not be read. */
static bool blame_unreadable(const Trial *trial, Bytes missing)
{
    for (size_t i = 0; i < trial->books->count; i++) {
        const Book *book = &trial->books->items[i];
        const char *problem = book->problem;
        AUTO_FREE char *own = alloc_printf("%s.", side_names[book->side]);
        Bytes name =
            bytes_skip(missing, bytes_starts_with_any_case(missing, own) ? strlen(own) : 0);

        if (!book->table_name || !bytes_starts_with_any_case(name, book->table_name))
            continue;
        name = bytes_skip(name, strlen(book->table_name));
        for (size_t j = 0; name.size && j < book->page_count; j++)
            if (j == 0 || strcasecmp(name.data + 1, book->pages[j].sheet) == 0)
                problem =
                    strcasecmp(name.data + 1, book->pages[j].sheet) ? NULL : book->pages[j].problem;
        if (!problem || (name.size && name.data[0] != '.'))
            continue;
        JUDGE(trial, book_blame(book), "%s can't be read: %s.", book->path, problem)->hint =
            alloc_printf("%s is not one well-formed table", book->path);
        return true;
    }
    return false;
}

static void list_tables(const Schema *schema, Side side, Buffer *out)
{
    for (size_t i = 0; i < schema->relation_count && out->size < 1500; i++) {
        const Relation *relation = &schema->relations[i];
        if (relation->book->side != side)
            continue;
        buffer_printf(out, "%s%s.\"%s\" (", out->size ? ", " : " There is ", side_names[side],
                      relation->name);
        for (size_t j = 0; j < relation->table->width && out->size < 1500; j++)
            buffer_printf(out, "%s%s", j ? ", " : "", relation->table->columns[j].name);
        buffer_printf(out, ")");
    }
    buffer_printf(out, "%s", out->size ? "." : "");
}

static bool is_about_a_name(const Error *err)
{
    return bytes_contains_any(bytes_of(err->message),
                              WORDS("no such table: ", "no such column: ", "cannot join using"));
}

static void blame_unprepared(const Trial *trial, Half half, const Error *err)
{
    AUTO(buffer_free) Buffer tables = { 0 };
    Bytes name = bytes_of(err->message);
    bool is_table = bytes_seek(&name, "no such table: ");

    if (is_table && blame_unreadable(trial, name))
        return;

    bool lacks = half == HALF_ACTUAL && is_about_a_name(err) &&
                 !(is_table && bytes_starts_with_any_case(name, "input."));
    if (is_about_a_name(err))
        list_tables(trial->schema, lacks ? SIDE_OUTPUT : SIDE_INPUT, &tables);

    Check *check = JUDGE(trial, lacks ? BLAME_ARTIFACT : BLAME_EXPECTATION, "%s can't run: %s.%s",
                         half_names[half], err->message, buffer_bytes(&tables).data);
    if (lacks)
        check->hint =
            alloc_printf("the files in output/ lack what the check reads (%s)", err->message);
}

static bool reads_ambiguity(const Trial *trial)
{
    for (size_t i = 0; i < trial->schema->relation_count; i++) {
        const Relation *relation = &trial->schema->relations[i];

        for (size_t j = 0; j < relation->table->width; j++) {
            const Column *column = &relation->table->columns[j];
            if (!relation->columns[j].by_statement || !column->problem)
                continue;
            JUDGE(trial, book_blame(relation->book), "%s, column %s: %s.", relation->book->path,
                  column->name, column->problem)
                ->hint = alloc_printf("a column of %s is ambiguous: write plain numbers, ISO dates "
                                      "and no formulas",
                                      relation->book->path);
            return true;
        }
    }
    return false;
}

static bool prepare(const Trial *trial, Half half, sqlite3_stmt **ret_statement)
{
    Error err;

    if (schema_prepare(trial->schema, text_of(trial->query, half), ret_statement, &err) == 0)
        return !reads_ambiguity(trial);
    blame_unprepared(trial, half, &err);
    return false;
}

static void blame_blank(const Trial *trial, Half half, const char *culprit)
{
    AUTO(buffer_free) Buffer where = { 0 };

    if (!blanks_find(trial->schema, culprit, &where))
        buffer_printf(&where, "\"%s\"", culprit ? culprit : "");

    Check *check =
        JUDGE(trial, half == HALF_EXPECTED ? BLAME_INPUT : BLAME_RESULT,
              "A cell that is no number would be added up: %s.%s", where.data,
              half == HALF_EXPECTED ? " Mend it, or set skip_blanks to leave it out." : "");
    check->hint = alloc_string("a cell of the output that should be a number is blank or text");
}

static bool blame_failure(const Trial *trial, Half half, const Error *err)
{
    if (trial->schema->exact.refused)
        blame_blank(trial, half, trial->schema->exact.culprit);
    else
        JUDGE(trial, BLAME_EXPECTATION, "%s can't run: %s.", half_names[half], err->message);
    return false;
}

/* With the statement prepared last. */
static bool load(const Trial *trial, Half half)
{
    AUTO_FREE char *doing = alloc_printf("The %s query", half_names[half]);
    Exact *exact = &trial->schema->exact;
    Error err;

    exact->refused = false;
    exact->skip_blanks = trial->query->skip_blanks;
    if (schema_load(trial->schema, &err) < 0)
        return blame_failure(trial, half, &err);
    tell_doing(trial->query->name, BLAME_EXPECTATION, doing);
    return true;
}

/* To skip a cell and to take it for 0 come to the same in a sum, but not in an average. */
static bool computes_with_blanks(const Trial *trial, sqlite3_stmt *expected)
{
    const Query *query = trial->query;
    bool it_does = false;
    Error err;

    if ((!query->skip_blanks || sql_mentions(query->expected, "avg")) &&
        blanks_are_computed_with(trial->schema, query->expected, expected, &it_does, &err) < 0)
        return !blame_failure(trial, HALF_EXPECTED, &err);
    if (it_does && query->skip_blanks)
        JUDGE(trial, BLAME_EXPECTATION,
              "SQL's operators take a blank for 0 before avg can skip it; leave such rows out with "
              "WHERE, or use decimal_mul.");
    else if (it_does)
        blame_blank(trial, HALF_EXPECTED, NULL);
    return it_does;
}

static bool reads_input(const Schema *schema)
{
    for (size_t i = 0; i < schema->relation_count; i++)
        if (schema->relations[i].usage.by_statement &&
            schema->relations[i].book->side == SIDE_INPUT)
            return true;
    return false;
}

static void run_ahead(const Trial *trial, sqlite3_stmt *expected, bool needs_content)
{
    bool has_content = false;
    Error err;
    int code;

    if (!load(trial, HALF_EXPECTED))
        return;
    while ((code = sqlite3_step(expected)) == SQLITE_ROW)
        for (int i = 0; i < sqlite3_column_count(expected); i++)
            has_content |= sqlite3_column_type(expected, i) != SQLITE_NULL;
    if (code != SQLITE_DONE) {
        schema_failure(trial->schema, &err);
        blame_failure(trial, HALF_EXPECTED, &err);
    } else if (!computes_with_blanks(trial, expected) && needs_content && !has_content) {
        JUDGE(trial, BLAME_EXPECTATION, "expected gives no rows.");
    }
}

static bool rehearse_actual(const Trial *trial, int *ret_width)
{
    AUTO(statement_free) sqlite3_stmt *actual = NULL;
    const Query *query = trial->query;
    Error err;

    if (schema_prepare(trial->schema, query->actual, &actual, &err) < 0)
        JUDGE(trial, BLAME_EXPECTATION, "actual can't run: %s.", err.message);
    else if (reads_input(trial->schema) || !trial->schema->reads_output ||
             sql_mentions(query->expected, "output"))
        JUDGE(trial, BLAME_EXPECTATION, "actual must read only output, and expected only input.");
    else
        *ret_width = sqlite3_column_count(actual);
    return *ret_width > 0;
}

void query_foresee(const Trial *trial, bool is_rehearsal)
{
    AUTO(statement_free) sqlite3_stmt *expected = NULL;
    AUTO(buffer_free) Buffer gap = { 0 };
    const Query *query = trial->query;
    int width = 0;

    if (is_rehearsal ? !rehearse_actual(trial, &width) : sql_mentions(query->expected, "output"))
        return;
    if (!prepare(trial, HALF_EXPECTED, &expected))
        return;

    if (is_rehearsal && !reads_input(trial->schema))
        JUDGE(trial, BLAME_EXPECTATION, "expected reads no input.");
    else if (is_rehearsal && width != sqlite3_column_count(expected))
        JUDGE(trial, BLAME_EXPECTATION, "actual and expected have different numbers of columns.");
    else if (is_rehearsal || (!query->skip_blanks && blanks_find(trial->schema, NULL, &gap)))
        run_ahead(trial, expected, is_rehearsal && !query->allow_empty);
}

static void tell_difference(const Trial *trial, const Comparison *comparison, const Buffer *gap)
{
    const uint64_t *unmatched = comparison->unmatched;
    AUTO_FREE char *differing = strlist_join(&comparison->differing, ", ");
    AUTO(buffer_free) Buffer detail = { 0 };
    Buffer hint = { 0 };

    if (unmatched[HALF_ACTUAL])
        buffer_printf(&detail, "The output has %s", comparison->shown[HALF_ACTUAL].data);
    if (unmatched[HALF_EXPECTED])
        buffer_printf(&detail, "%s %s",
                      detail.size ? ", where the inputs give" : "The output lacks",
                      comparison->shown[HALF_EXPECTED].data);
    buffer_printf(&detail, "%s.", unmatched[HALF_EXPECTED] ? "" : ", which the inputs don't give");
    if (gap->size)
        buffer_printf(&detail, " Note that %s; SQL sorts such a cell above every number.",
                      gap->data);

    if (unmatched[HALF_ACTUAL] != unmatched[HALF_EXPECTED])
        buffer_printf(&hint, unmatched[HALF_ACTUAL] > unmatched[HALF_EXPECTED]
                                 ? "the output has rows that should not be there"
                                 : "the output lacks rows");
    else
        buffer_printf(&hint, "the output does not agree with the input data%s%s",
                      *differing ? " in " : "", differing);
    JUDGE(trial, BLAME_RESULT, "%s", detail.data)->hint = buffer_take(&hint);
}

static void conclude(const Trial *trial, const Comparison *comparison, const Buffer *gap)
{
    uint64_t rows = comparison->rows[HALF_ACTUAL];
    bool is_empty =
        !comparison->has_content[HALF_ACTUAL] && !comparison->has_content[HALF_EXPECTED];

    if (comparison->unmatched[HALF_ACTUAL] || comparison->unmatched[HALF_EXPECTED])
        tell_difference(trial, comparison, gap);
    else if (is_empty && !trial->query->allow_empty)
        JUDGE(trial, BLAME_RESULT,
              "Both sides are empty, which shows nothing; if that is right, "
              "set allow_empty.")
            ->hint = alloc_string("the output has no rows");
    else
        JUDGE(trial, BLAME_NOTHING, "Both sides give the same %" PRIu64 " row%s.%s%s%s", rows,
              rows == 1 ? "" : "s", gap->size ? " Note that " : "", buffer_bytes(gap).data,
              gap->size ? "; SQL sorts such a cell above every number." : "");
}

static bool have_one_width(const Trial *trial, sqlite3_stmt *const *statements)
{
    AUTO(sql_lineage_free) SqlLineage actual = sql_trace(trial->query->actual);
    int widths[] = { sqlite3_column_count(statements[0]), sqlite3_column_count(statements[1]) };

    if (widths[0] == widths[1])
        return true;
    JUDGE(trial, actual.has_star ? BLAME_ARTIFACT : BLAME_EXPECTATION,
          "The numbers of columns differ: actual has %d, and expected %d.", widths[HALF_ACTUAL],
          widths[HALF_EXPECTED])
        ->hint = alloc_printf("the output should have %d columns", widths[HALF_EXPECTED]);
    return false;
}

/* Prepared once more, so that the schema knows what this side reads. */
static bool take_side(const Trial *trial, Half half, Comparison *comparison, Buffer *gap)
{
    AUTO(statement_free) sqlite3_stmt *statement = NULL;
    Error err;

    if (!prepare(trial, half, &statement) || !load(trial, half))
        return false;
    if (compare_take(comparison, half, statement, &err) < 0)
        return blame_failure(trial, half, &err);
    if (half == HALF_EXPECTED &&
        (strpbrk(trial->query->expected, "<>") || sql_mentions(trial->query->expected, "max")))
        blanks_find(trial->schema, NULL, gap);
    return half == HALF_ACTUAL || !computes_with_blanks(trial, statement);
}

/* SQLite looks in input first, and the input would then be held against itself. */
static bool mistakes_input_for_output(const Trial *trial)
{
    const Schema *schema = trial->schema;

    for (size_t i = 0; !schema->reads_output && !sql_mentions(trial->query->actual, "input") &&
                       i < schema->relation_count;
         i++) {
        const Relation *relation = &schema->relations[i];
        if (relation->usage.by_statement && relation->book->side == SIDE_INPUT &&
            !sql_mentions(trial->query->actual, "output")) {
            JUDGE(trial, BLAME_EXPECTATION,
                  "actual reads only %s; write output.\"%s\" for an artifact, or input.\"%s\" if "
                  "that is meant.",
                  relation->book->path, relation->name, relation->name);
            return true;
        }
    }
    return false;
}

static bool begin(const Trial *trial, Comparison *comparison)
{
    AUTO(statement_free) sqlite3_stmt *expected = NULL;
    AUTO(statement_free) sqlite3_stmt *actual = NULL;
    Error err;

    if (!prepare(trial, HALF_EXPECTED, &expected) || !prepare(trial, HALF_ACTUAL, &actual) ||
        mistakes_input_for_output(trial))
        return false;

    sqlite3_stmt *statements[] = { [HALF_ACTUAL] = actual, [HALF_EXPECTED] = expected };
    if (!have_one_width(trial, statements))
        return false;
    trial->schema->exact.refused = false;
    return compare_begin(comparison, trial->schema, trial->query, statements, &err) == 0 ||
           blame_failure(trial, HALF_EXPECTED, &err);
}

void query_reconcile(const Trial *trial)
{
    AUTO(compare_free) Comparison comparison = { 0 };
    AUTO(buffer_free) Buffer gap = { 0 };
    Error err;

    if (!begin(trial, &comparison) || !take_side(trial, HALF_EXPECTED, &comparison, &gap) ||
        !take_side(trial, HALF_ACTUAL, &comparison, &gap))
        return;
    if (compare_finish(&comparison, &err) < 0)
        blame_failure(trial, HALF_EXPECTED, &err);
    else
        conclude(trial, &comparison, &gap);
}
