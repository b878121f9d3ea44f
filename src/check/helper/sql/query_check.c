#include "check/helper/sql/query_check.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "check/helper/sql/blanks.h"
#include "check/helper/sql/compare.h"
#include "model/sql_query.h"

#define JUDGE(trial, blame, ...)                                                                   \
    checks_add((trial)->checks, (trial)->query->name, LAYER_DATA, blame, __VA_ARGS__)

enum {
    LISTING_BYTES = 1500,
    SHOWN_ROWS = 5,
};

static const char *const half_names[] = { "actual", "expected" };

static const char *text_of(const Query *query, QuerySide half)
{
    return half == HALF_ACTUAL ? query->actual : query->expected;
}

/* A table is missing if its file, or that sheet, could not be read. */
static bool blame_unreadable(const QueryCheck *trial, Bytes missing)
{
    const TableFiles *table_files = trial->schema->table_files;

    for (const TableFile *table_file = table_files->items;
         table_file && table_file < table_files->items + table_files->count; table_file++) {
        AUTO_FREE char *own = alloc_printf("%s.", side_names[table_file->side]);
        Bytes name =
            bytes_skip(missing, bytes_starts_with_any_case(missing, own) ? strlen(own) : 0);
        AUTO_FREE char *problem = table_file_find_problem(table_file, name.data);

        if (!problem)
            continue;
        JUDGE(trial, table_file_blame(table_file), "%s can't be read: %s.", table_file->path,
              problem)
            ->hint = alloc_printf("%s is not one well-formed table in UTF-8", table_file->path);
        return true;
    }
    return false;
}

static void list_tables(const TableFiles *table_files, Side side, Buffer *out)
{
    for (const TableFile *table_file = table_files->items;
         table_file && table_file < table_files->items + table_files->count; table_file++) {
        for (size_t i = 0;
             table_file->side == side && i < table_file->pages.count && out->size < LISTING_BYTES;
             i++) {
            const Table *table = &table_file->pages.items[i].table;
            AUTO(strlist_free)
            StrList names = table_file_table_names(table_file, &table_file->pages.items[i]);

            if (!names.count || !table->width)
                continue;
            buffer_printf(out, "%s%s.\"%s\" (", out->size ? ", " : " There is ", side_names[side],
                          names.items[0]);
            for (size_t j = 0; j < table->width && out->size < LISTING_BYTES; j++)
                buffer_printf(out, "%s%s", j ? ", " : "", table->columns[j].name);
            buffer_printf(out, ")");
        }
    }
    buffer_printf(out, "%s", out->size ? "." : "");
}

static bool is_about_a_name(const Error *err)
{
    return bytes_contains_any(bytes_of(err->message),
                              WORDS("no such table: ", "no such column: ", "cannot join using"));
}

static void blame_unprepared(const QueryCheck *trial, QuerySide half, const Error *err)
{
    AUTO(buffer_free) Buffer tables = { 0 };
    Bytes name = bytes_of(err->message);
    bool is_table = bytes_seek(&name, "no such table: ");

    if (is_table && blame_unreadable(trial, name))
        return;

    bool lacks = half == HALF_ACTUAL && is_about_a_name(err) &&
                 !(is_table && bytes_starts_with_any_case(name, "input."));
    if (is_about_a_name(err))
        list_tables(trial->schema->table_files, lacks ? SIDE_OUTPUT : SIDE_INPUT, &tables);

    Check *check = JUDGE(trial, lacks ? BLAME_ARTIFACT : BLAME_EXPECTATION, "%s can't run: %s.%s",
                         half_names[half], err->message, buffer_bytes(&tables).data);
    if (lacks)
        check->hint =
            alloc_printf("the files in output/ lack what the check reads (%s)", err->message);
}

static bool reads_unreadable_column(const QueryCheck *trial)
{
    for (size_t i = 0; i < trial->schema->reads.count; i++) {
        const TableFile *table_file = trial->schema->reads.items[i].relation->table_file;
        const Column *column = trial->schema->reads.items[i].column;

        if (!column->problem)
            continue;
        JUDGE(trial, table_file_blame(table_file), "%s, column %s: %s.", table_file->path,
              column->name, column->problem)
            ->hint = alloc_printf(
            "a column of %s is ambiguous: write plain numbers, ISO dates and no formulas",
            table_file->path);
        return true;
    }
    return false;
}

static bool prepare(const QueryCheck *trial, QuerySide half, sqlite3_stmt **ret_statement)
{
    Error err;

    if (schema_prepare(trial->schema, text_of(trial->query, half), ret_statement, &err) == 0)
        return !reads_unreadable_column(trial);
    blame_unprepared(trial, half, &err);
    return false;
}

static bool blame_blank(const QueryCheck *trial, QuerySide half, const char *where)
{
    JUDGE(trial, half == HALF_EXPECTED ? BLAME_INPUT : BLAME_RESULT,
          "A cell that is no number would be taken for one: %s.%s", where,
          half == HALF_EXPECTED ? " Mend it, or set skip_blanks to leave it out." : "")
        ->hint = alloc_string("a cell of the output that should be a number is blank or text");
    return false;
}

static bool blame_failure(const QueryCheck *trial, QuerySide half, const Error *err)
{
    AUTO(buffer_free) Buffer where = { 0 };

    if (!trial->schema->exact.refused) {
        JUDGE(trial, BLAME_EXPECTATION, "%s can't run: %s.", half_names[half], err->message);
        return false;
    }
    blanks_locate_word(trial->schema, trial->schema->exact.culprit, &where);
    return blame_blank(trial, half, where.data);
}

/* With the statement prepared last. */
static bool start(const QueryCheck *trial, QuerySide half)
{
    Error err;

    return schema_start(trial->schema, trial->query, &err) == 0 || blame_failure(trial, half, &err);
}

/* Once that side has run. */
static bool sums_no_blank(const QueryCheck *trial, QuerySide half)
{
    AUTO(buffer_free) Buffer where = { 0 };
    Error err;

    if (!trial->query->skip_blanks &&
        blanks_locate_summed(trial->schema, text_of(trial->query, half), &where, &err) < 0)
        return blame_failure(trial, half, &err);
    return !where.size || blame_blank(trial, half, where.data);
}

/* The first that the last statement reads, or NULL. */
static const Relation *input_read(const Schema *schema)
{
    for (size_t i = 0; i < schema->relation_count; i++)
        if (schema->relations[i].usage.by_statement &&
            schema->relations[i].table_file->side == SIDE_INPUT)
            return &schema->relations[i];
    return NULL;
}

static void run_ahead(const QueryCheck *trial, sqlite3_stmt *expected, bool needs_content)
{
    bool has_content = false;
    Error err;
    int code;

    if (!start(trial, HALF_EXPECTED))
        return;
    while ((code = sqlite3_step(expected)) == SQLITE_ROW)
        for (int i = 0; i < sqlite3_column_count(expected); i++)
            has_content |= sqlite3_column_type(expected, i) != SQLITE_NULL;
    if (code != SQLITE_DONE) {
        schema_failure(trial->schema, &err);
        blame_failure(trial, HALF_EXPECTED, &err);
    } else if (sums_no_blank(trial, HALF_EXPECTED) && needs_content && !has_content) {
        JUDGE(trial, BLAME_EXPECTATION, "expected gives no rows.");
    }
}

static bool dry_run_actual(const QueryCheck *trial, int *ret_width)
{
    AUTO(statement_free) sqlite3_stmt *actual = NULL;
    const Query *query = trial->query;
    Error err;

    if (schema_prepare(trial->schema, query->actual, &actual, &err) < 0)
        JUDGE(trial, BLAME_EXPECTATION, "actual can't run: %s.", err.message);
    else if (input_read(trial->schema) || !trial->schema->reads_output ||
             sql_mentions(query->expected, "output"))
        JUDGE(trial, BLAME_EXPECTATION, "actual must read only output, and expected only input.");
    else
        *ret_width = sqlite3_column_count(actual);
    return *ret_width > 0;
}

void query_precheck(const QueryCheck *trial, bool is_dry_run)
{
    AUTO(statement_free) sqlite3_stmt *expected = NULL;
    const Query *query = trial->query;
    int width = 0;

    if (is_dry_run ? !dry_run_actual(trial, &width) : sql_mentions(query->expected, "output"))
        return;
    if (!prepare(trial, HALF_EXPECTED, &expected))
        return;

    if (is_dry_run && !input_read(trial->schema))
        JUDGE(trial, BLAME_EXPECTATION, "expected reads no input.");
    else if (is_dry_run && width != sqlite3_column_count(expected))
        JUDGE(trial, BLAME_EXPECTATION, "actual and expected have different numbers of columns.");
    else if (is_dry_run || (!query->skip_blanks && blanks_are_read(trial->schema)))
        run_ahead(trial, expected, is_dry_run && !query->allow_empty);
}

static void append_rows(Buffer *out, const DifferingRows *rows, size_t width)
{
    size_t end = out->size + LISTING_BYTES;
    size_t shown = 0;

    for (; shown < SHOWN_ROWS && shown * width < rows->cells.count && out->size < end; shown++) {
        buffer_printf(out, "%s(", shown ? ", " : "");
        for (size_t i = 0; i < width && out->size < end; i++) {
            const char *cell = rows->cells.items[shown * width + i];
            buffer_printf(out, "%s%s", i ? ", " : "", *cell ? cell : "''");
        }
        buffer_printf(out, ")");
    }
    if (shown < rows->count)
        buffer_printf(out, " and %" PRIu64 " more", rows->count - shown);
}

static char *hint_at_difference(const Comparison *comparison)
{
    const uint64_t *unmatched = comparison->unmatched;
    AUTO(strlist_free) StrList columns = compare_differing_columns(comparison);
    AUTO_FREE char *names = strlist_join(&columns, ", ");

    if (unmatched[HALF_ACTUAL] != unmatched[HALF_EXPECTED])
        return alloc_string(unmatched[HALF_ACTUAL] > unmatched[HALF_EXPECTED]
                                ? "the output has rows that should not be there"
                                : "the output lacks rows");
    return alloc_printf("the output does not agree with the input data%s%s", *names ? " in " : "",
                        names);
}

static void report_difference(const QueryCheck *trial, const Comparison *comparison)
{
    Difference difference = compare_difference(comparison);
    AUTO(buffer_free) Buffer detail = { 0 };

    if (difference.actual.count) {
        buffer_printf(&detail, "The output has ");
        append_rows(&detail, &difference.actual, difference.columns.count);
    }
    if (difference.expected.count) {
        buffer_printf(&detail, detail.size ? ", where the inputs give " : "The output lacks ");
        append_rows(&detail, &difference.expected, difference.columns.count);
    }

    Check *check = JUDGE(trial, BLAME_RESULT, "%s%s.", detail.data,
                         difference.expected.count ? "" : ", which the inputs don't give");
    check->hint = hint_at_difference(comparison);
    check->difference = difference;
}

static void conclude(const QueryCheck *trial, const Comparison *comparison)
{
    uint64_t rows = comparison->rows[HALF_ACTUAL];
    bool is_empty =
        !comparison->has_content[HALF_ACTUAL] && !comparison->has_content[HALF_EXPECTED];

    if (comparison->unmatched[HALF_ACTUAL] || comparison->unmatched[HALF_EXPECTED])
        report_difference(trial, comparison);
    else if (is_empty && !trial->query->allow_empty)
        JUDGE(trial, BLAME_RESULT,
              "Both sides are empty, which shows nothing; if that is right, set allow_empty.")
            ->hint = alloc_string("the output has no rows");
    else
        JUDGE(trial, BLAME_NOTHING, "Both sides give the same %" PRIu64 " row%s.", rows,
              rows == 1 ? "" : "s");
}

static bool have_one_width(const QueryCheck *trial, sqlite3_stmt *const *statements)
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
static bool take_side(const QueryCheck *trial, QuerySide half, Comparison *comparison)
{
    AUTO(statement_free) sqlite3_stmt *statement = NULL;
    Error err;

    if (!prepare(trial, half, &statement) || !start(trial, half))
        return false;
    if (compare_take(comparison, half, statement, &err) < 0)
        return blame_failure(trial, half, &err);
    return sums_no_blank(trial, half);
}

/* SQLite looks in input first, and the input would then be held against itself. */
static bool mistakes_input_for_output(const QueryCheck *trial)
{
    const Relation *input = input_read(trial->schema);
    const char *sql = trial->query->actual;

    if (!input || trial->schema->reads_output || sql_mentions(sql, "input") ||
        sql_mentions(sql, "output"))
        return false;
    JUDGE(trial, BLAME_EXPECTATION,
          "actual reads only %s; write output.\"%s\" for an artifact, or input.\"%s\" if "
          "that is meant.",
          input->table_file->path, input->name, input->name);
    return true;
}

static bool begin(const QueryCheck *trial, Comparison *comparison)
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

uint32_t query_reconcile(const QueryCheck *trial)
{
    AUTO(compare_free) Comparison comparison = { 0 };
    Schema *schema = trial->schema;
    Error err;

    schema->dialect.possible_slips = SLIP_NONE;
    schema->exact.half_places = -1;
    if (!begin(trial, &comparison) || !take_side(trial, HALF_EXPECTED, &comparison) ||
        !take_side(trial, HALF_ACTUAL, &comparison))
        return SLIP_NONE;
    if (compare_finish(&comparison, &err) < 0)
        blame_failure(trial, HALF_EXPECTED, &err);
    else
        conclude(trial, &comparison);
    return schema->dialect.possible_slips;
}
