/*
 * Each side is copied to a table, with every number in one form. SQLite sorts both, and one walk
 * pairs them off. Where numbers need only be close, sorting may part two rows that belong together,
 * so the rows left over get a second chance with each other.
 */
#include "table/helper/compare.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "table/sql.h"

enum {
    MAX_KEPT_CELLS = 10000,
    SHOWN_ROWS = 5,
    SHOWN_BYTES = 1200,
    SHOWN_CELL_BYTES = 80,
    TRUSTED_DIGITS = 12,
    LEAST_DECIMALS = 2,
};

static const char *const half_tables[] = { "_actual", "_expected" };

typedef sqlite3_value *Value;

typedef enum Firmness {
    FIRM_TEXT,
    FIRM_NUMBERS, /* a tolerance may still reach whole ones */
    FIRM_NOT,
} Firmness;

typedef struct Leftovers {
    Value *cells; /* row after row; the first is NULL once a row has found its match */
    size_t count;
} Leftovers;

int compare_begin(Comparison *comparison, Schema *schema, const Query *query,
                  sqlite3_stmt *const *statements, Error *err)
{
    const char *texts[] = { query->actual, query->expected };
    size_t width = (size_t)sqlite3_column_count(statements[HALF_ACTUAL]);
    AUTO(buffer_free) Buffer columns = { 0 };

    *comparison =
        (Comparison){ schema, query, alloc_zeroed(width * sizeof(Place)), .width = width };
    for (size_t i = 0; i < width; i++) {
        int scale = schema_scale_of(statements[HALF_ACTUAL], (int)i);
        comparison->places[i].least_scale = MAX(scale, 0);
        if (scale >= 0)
            comparison->places[i].name =
                alloc_string(sqlite3_column_name(statements[HALF_ACTUAL], (int)i));
        buffer_printf(&columns, "%sc%zu", i ? ", " : "", i);
    }
    for (Half half = 0; half < HALF_COUNT; half++) {
        AUTO(sql_lineage_free) SqlLineage lineage = sql_trace(texts[half]);
        for (size_t i = 0; i < width; i++)
            comparison->places[i].floats[half] =
                sql_is_floating(&lineage, i, sqlite3_column_name(statements[half], (int)i));
        if (schema_execute(schema, err, "DROP TABLE IF EXISTS main.%s; CREATE TABLE main.%s (%s)",
                           half_tables[half], half_tables[half], columns.data) < 0)
            return error_return(err);
    }
    return 0;
}

/* "007" and "1e5" are names, though SQL may well give 12.50 as text. */
static bool is_plain_number(Bytes text)
{
    Bytes digits = bytes_skip(text, bytes_starts_with(text, "-"));

    return digits.size && isdigit((unsigned char)digits.data[0]) &&
           !memchr(digits.data, 'e', digits.size) && !memchr(digits.data, 'E', digits.size) &&
           (digits.data[0] != '0' || digits.size == 1 || digits.data[1] == '.');
}

static bool read_number(const Exact *exact, Value value, Decimal *ret_number)
{
    return (sqlite3_value_type(value) != SQLITE_TEXT || is_plain_number(exact_text(value))) &&
           exact_from_value(exact, value, ret_number);
}

static Bytes plain_text(Bytes text)
{
    if (text.size == strlen("2025-03-04 00:00:00") && text.data[4] == '-' &&
        bytes_equal(bytes_tail(text, 9), " 00:00:00"))
        return bytes_head(text, 10);
    for (const char *const *word = WORDS("true", "false"); *word; word++)
        if (text.size == strlen(*word) && bytes_starts_with_any_case(text, *word))
            return bytes_of(*word);
    return text;
}

/* One value, one form: an integer, else a double that gives it back, else its digits. */
static void bind_plainly(Comparison *comparison, Half half, size_t column, Value value,
                         sqlite3_stmt *insert)
{
    Place *place = &comparison->places[column];
    int type = sqlite3_value_type(value);
    int parameter = (int)column + 1;
    Decimal number;
    Decimal returned;
    int64_t integer;

    comparison->has_content[half] |= type != SQLITE_NULL;
    if (!read_number(&comparison->schema->exact, value, &number)) {
        Bytes text = plain_text(exact_text(value));
        sqlite3_bind_text(insert, parameter, text.data, (int)text.size, SQLITE_TRANSIENT);
        return;
    }

    double real = decimal_to_double(number);
    bool floats = type == SQLITE_FLOAT && place->floats[half];
    place->has_numbers = true;
    place->has_fractions |= number.scale > 0;
    if (!floats && decimal_to_integer(number, &integer))
        sqlite3_bind_int64(insert, parameter, integer);
    else if (floats || (decimal_from_double(real, &returned) && !decimal_compare(returned, number)))
        sqlite3_bind_double(insert, parameter, real);
    else
        sqlite3_bind_text(insert, parameter, decimal_format(decimal_trim(number)).text, -1,
                          SQLITE_TRANSIENT);
}

int compare_take(Comparison *comparison, Half half, sqlite3_stmt *statement, Error *err)
{
    Schema *schema = comparison->schema;
    AUTO(statement_free) sqlite3_stmt *insert = NULL;
    AUTO(buffer_free) Buffer sql = { 0 };
    int code;

    buffer_printf(&sql, "INSERT INTO main.%s VALUES (?", half_tables[half]);
    for (size_t i = 1; i < comparison->width; i++)
        buffer_printf(&sql, ", ?");
    buffer_printf(&sql, ")");
    if (sqlite3_prepare_v2(schema->connection, sql.data, -1, &insert, NULL) != SQLITE_OK)
        return schema_failure(schema, err);

    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; comparison->rows[half]++) {
        for (size_t i = 0; i < comparison->width; i++)
            bind_plainly(comparison, half, i, sqlite3_column_value(statement, (int)i), insert);
        if (sqlite3_step(insert) != SQLITE_DONE)
            return schema_failure(schema, err);
        sqlite3_reset(insert);
    }
    return code == SQLITE_DONE ? 0 : schema_failure(schema, err);
}

static bool agree_in_trusted_digits(double a, double b)
{
    double unit = pow(10, floor(log10(MAX(fabs(a), fabs(b)))) - (TRUSTED_DIGITS - 1));

    return fabs(a - b) <= unit / 2 || round(a / unit) == round(b / unit);
}

/* Half a unit of the last decimal, so that it does not matter which way a half was rounded. */
static bool are_close(const Place *place, const Value *pair, const Decimal *numbers)
{
    double actual = decimal_to_double(numbers[HALF_ACTUAL]);
    double expected = decimal_to_double(numbers[HALF_EXPECTED]);
    double size = MAX(fabs(actual), fabs(expected));
    int decimals = MAX(MAX(LEAST_DECIMALS, place->least_scale), numbers[HALF_ACTUAL].scale);
    bool floats[HALF_COUNT];

    for (Half half = 0; half < HALF_COUNT; half++)
        floats[half] = place->floats[half] && sqlite3_value_type(pair[half]) == SQLITE_FLOAT;
    if (floats[HALF_EXPECTED] && fabs(actual - expected) <= pow(10, -decimals) / 2 + size * 1e-15)
        return true;
    return (floats[HALF_ACTUAL] || floats[HALF_EXPECTED]) &&
           agree_in_trusted_digits(actual, expected);
}

static int compare_cells(const Comparison *comparison, size_t column, Value actual, Value expected)
{
    const Value pair[] = { actual, expected };
    Decimal numbers[HALF_COUNT];
    bool is_number[HALF_COUNT];
    bool is_text[HALF_COUNT];
    Decimal gap;

    for (Half half = 0; half < HALF_COUNT; half++) {
        is_number[half] = read_number(&(Exact){ 0 }, pair[half], &numbers[half]);
        is_text[half] = sqlite3_value_type(pair[half]) == SQLITE_TEXT;
    }
    if (is_number[0] && is_number[1]) {
        int order = decimal_compare(numbers[0], numbers[1]);
        if (order == 0 || are_close(&comparison->places[column], pair, numbers) ||
            (decimal_subtract(numbers[order < 0], numbers[order > 0], &gap) &&
             decimal_compare(gap, comparison->query->tolerance) <= 0))
            return 0;
        if (!is_text[0] && !is_text[1])
            return order;
    }
    if (is_text[0] != is_text[1])
        return is_text[0] - is_text[1];

    Bytes a = exact_text(actual);
    Bytes b = exact_text(expected);
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_rows(const Comparison *comparison, const size_t *order, const Value *actual,
                        const Value *expected)
{
    for (size_t i = 0; i < comparison->width; i++) {
        int result = compare_cells(comparison, order[i], actual[order[i]], expected[order[i]]);
        if (result)
            return result;
    }
    return 0;
}

static bool is_loose(const Comparison *comparison, const Place *place)
{
    return place->has_fractions && (comparison->query->tolerance.units ||
                                    place->floats[HALF_ACTUAL] || place->floats[HALF_EXPECTED]);
}

static Firmness firmness_of(const Comparison *comparison, const Place *place)
{
    if (!place->has_numbers)
        return FIRM_TEXT;
    return is_loose(comparison, place) ? FIRM_NOT : FIRM_NUMBERS;
}

/* The columns that must be equal come first. */
static char *sort_order(const Comparison *comparison, size_t *order)
{
    Buffer sql = { 0 };

    for (Firmness firmness = FIRM_TEXT; firmness <= FIRM_NOT; firmness++) {
        for (size_t i = 0; i < comparison->width; i++) {
            if (firmness_of(comparison, &comparison->places[i]) != firmness)
                continue;
            buffer_printf(&sql, "%sc%zu", sql.size ? ", " : "", i);
            *order++ = i;
        }
    }
    return buffer_take(&sql);
}

static void keep(Comparison *comparison, Half half, const Value *row, Leftovers *leftovers)
{
    comparison->unmatched[half]++;
    if (leftovers->count >= MAX_KEPT_CELLS)
        return;
    for (size_t i = 0; i < comparison->width; i++) {
        leftovers->cells = alloc_grow(leftovers->cells, leftovers->count, sizeof(void *));
        leftovers->cells[leftovers->count++] = sqlite3_value_dup(row[i]);
    }
}

static int advance(sqlite3_stmt *cursor, size_t width, Value *row)
{
    int code = sqlite3_step(cursor);

    for (size_t i = 0; code == SQLITE_ROW && i < width; i++)
        row[i] = sqlite3_column_value(cursor, (int)i);
    return code;
}

static int pair_off(Comparison *comparison, const size_t *order, sqlite3_stmt **cursors,
                    Leftovers *leftovers, Error *err)
{
    size_t width = comparison->width;
    AUTO_FREE Value *cells = alloc_zeroed(HALF_COUNT * width * sizeof(void *));
    Value *rows[] = { cells, cells + width };
    int codes[] = { advance(cursors[0], width, rows[0]), advance(cursors[1], width, rows[1]) };

    while (codes[0] == SQLITE_ROW || codes[1] == SQLITE_ROW) {
        int result = codes[0] != SQLITE_ROW   ? 1
                     : codes[1] != SQLITE_ROW ? -1
                                              : compare_rows(comparison, order, rows[0], rows[1]);
        if (result)
            keep(comparison, result > 0, rows[result > 0], &leftovers[result > 0]);
        for (Half half = 0; half < HALF_COUNT; half++)
            if (result == 0 || half == (result > 0))
                codes[half] = advance(cursors[half], width, rows[half]);
    }
    if (codes[0] == SQLITE_FULL || codes[1] == SQLITE_FULL)
        return error_set(err, ENOSPC, "it needed more than its limit of disk");
    return codes[0] == SQLITE_DONE && codes[1] == SQLITE_DONE
               ? 0
               : error_set(err, EIO, "its rows could not be sorted");
}

static void drop_row(Value *row, size_t width)
{
    for (size_t i = 0; i < width; i++)
        sqlite3_value_free(TAKE_PTR(row[i]));
}

static void match_leftovers(Comparison *comparison, const size_t *order, const Leftovers *leftovers)
{
    size_t width = comparison->width;

    for (size_t i = 0; i < leftovers[HALF_ACTUAL].count; i += width) {
        Value *actual = leftovers[HALF_ACTUAL].cells + i;

        for (size_t j = 0; *actual && j < leftovers[HALF_EXPECTED].count; j += width) {
            Value *expected = leftovers[HALF_EXPECTED].cells + j;
            if (!*expected || compare_rows(comparison, order, actual, expected) != 0)
                continue;
            drop_row(actual, width);
            drop_row(expected, width);
            comparison->unmatched[HALF_ACTUAL]--;
            comparison->unmatched[HALF_EXPECTED]--;
        }
    }
}

static void show_cell(Buffer *out, const Place *place, Value value)
{
    Decimal number;

    if (!read_number(&(Exact){ 0 }, value, &number)) {
        Bytes text = exact_text(value);
        AUTO_FREE char *shown = utf8_printable(utf8_head(text, SHOWN_CELL_BYTES));
        buffer_printf(out, "%s%s", text.size ? shown : "''",
                      text.size > SHOWN_CELL_BYTES ? "…" : "");
        return;
    }
    decimal_add(number, (Decimal){ 0, place->least_scale }, &number);
    buffer_append(out, bytes_of(decimal_format(number).text));
}

static void show(Comparison *comparison, Half half, const Leftovers *leftovers)
{
    Buffer *out = &comparison->shown[half];
    uint64_t rows = 0;

    for (size_t i = 0; i < leftovers->count && rows < SHOWN_ROWS && out->size < SHOWN_BYTES;
         i += comparison->width) {
        if (!leftovers->cells[i])
            continue;
        buffer_printf(out, "%s(", rows++ ? ", " : "");
        for (size_t j = 0; j < comparison->width && out->size < SHOWN_BYTES; j++) {
            buffer_printf(out, "%s", j ? ", " : "");
            show_cell(out, &comparison->places[j], leftovers->cells[i + j]);
        }
        buffer_printf(out, ")");
    }
    if (rows && rows < comparison->unmatched[half])
        buffer_printf(out, " and %llu more",
                      (unsigned long long)(comparison->unmatched[half] - rows));
}

/* With as many rows left on each side, the nth of one was probably meant as the other's nth. */
static void find_differing(Comparison *comparison, const Leftovers *leftovers)
{
    size_t count = MIN(leftovers[0].count, leftovers[1].count);

    for (size_t i = 0; comparison->unmatched[0] == comparison->unmatched[1] && i < count; i++) {
        const char *name = comparison->places[i % comparison->width].name;
        if (name && leftovers[0].cells[i] && leftovers[1].cells[i] &&
            !strlist_has(&comparison->differing, name) &&
            compare_cells(comparison, i % comparison->width, leftovers[0].cells[i],
                          leftovers[1].cells[i]))
            strlist_add(&comparison->differing, name);
    }
}

int compare_finish(Comparison *comparison, Error *err)
{
    AUTO_FREE size_t *order = alloc_zeroed(comparison->width * sizeof(size_t));
    AUTO_FREE char *columns = sort_order(comparison, order);
    sqlite3_stmt *cursors[HALF_COUNT] = { NULL };
    Leftovers leftovers[HALF_COUNT] = { 0 };
    int status = 0;

    for (Half half = 0; status == 0 && half < HALF_COUNT; half++) {
        AUTO_FREE char *sql =
            alloc_printf("SELECT * FROM main.%s ORDER BY %s", half_tables[half], columns);
        if (sqlite3_prepare_v2(comparison->schema->connection, sql, -1, &cursors[half], NULL))
            status = schema_failure(comparison->schema, err);
    }
    if (status == 0)
        status = pair_off(comparison, order, cursors, leftovers, err);
    if (comparison->query->tolerance.units ||
        is_loose(comparison, &comparison->places[order[comparison->width - 1]]))
        match_leftovers(comparison, order, leftovers);
    find_differing(comparison, leftovers);

    for (Half half = 0; half < HALF_COUNT; half++) {
        show(comparison, half, &leftovers[half]);
        drop_row(leftovers[half].cells, leftovers[half].count);
        free(leftovers[half].cells);
        sqlite3_finalize(cursors[half]);
    }
    return status;
}

void compare_free(Comparison *comparison)
{
    for (size_t i = 0; i < comparison->width; i++)
        free(comparison->places[i].name);
    free(comparison->places);
    for (Half half = 0; half < HALF_COUNT; half++)
        buffer_free(&comparison->shown[half]);
    strlist_free(&comparison->differing);
}
