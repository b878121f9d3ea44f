#include "table/reader/column.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "table/reader/numeral.h"

#define AT "\"%s\" on line %" PRIu64
#define OF(witness) (witness).text, (witness).line

enum {
    LONGEST_VALUE_BYTES = 80,
    PHONE_DIGITS = 8,
    SHORTENED_EXPONENT = 11, /* from twelve digits on, a spreadsheet saves only the first six */
};

static const char marks[] = { [MARK_POINT] = '.', [MARK_COMMA] = ',' };

static void witness(Witness *kind, Bytes text, uint64_t line)
{
    if (kind->count++ > 0)
        return;
    text = utf8_head(text, sizeof(kind->text) - 1);
    memcpy(kind->text, text.data, text.size);
    kind->line = line;
}

static void tally(Column *column, Bytes text)
{
    Tally *value = column->values;

    if (text.size > LONGEST_VALUE_BYTES)
        column->value_count = FEW_VALUES + 1;
    if (column->value_count > FEW_VALUES)
        return;

    while (value < column->values + column->value_count &&
           (value->text.size != text.size || memcmp(value->text.data, text.data, text.size) != 0))
        value++;
    if (value == column->values + column->value_count && column->value_count++ == FEW_VALUES)
        return;
    if (value->count++ == 0)
        buffer_append(&value->text, text);
}

bool cell_is_absence(Cell cell)
{
    static const char *const words[] = { "n/a", "na", "#n/a", "nan", "null", "none",
                                         "nat", "-",  "--",   "—",   "–" };
    Bytes text = cell.text;

    for (size_t i = 0; text.size <= 4 && i < ARRAY_SIZE(words); i++)
        if (text.size == strlen(words[i]) && bytes_starts_with_any_case(text, words[i]))
            return true;
    return false;
}

static void add_figure(Figures *figures, Decimal value, bool is_first)
{
    decimal_add(figures->sum, value, &figures->sum);
    figures->has_fractions |= value.scale > 0;
    figures->beyond_int64 |= value.units != (int64_t)value.units;
    if (is_first || value.scale < figures->least_scale)
        figures->least_scale = value.scale;
}

static bool unpack_date(Decimal value, WrittenDate *ret_date)
{
    if (value.scale || value.units < 19000101 || value.units > 21991231)
        return false;

    int packed = (int)value.units;
    *ret_date =
        (WrittenDate){ { packed / 10000, packed / 100 % 100, packed % 100 }, .order = ORDER_YMD };
    return date_fits(ret_date, ORDER_YMD);
}

static void hear_figures(Column *column, Cell cell, uint64_t line, const Decimal *values)
{
    WrittenDate date;

    for (Mark mark = 0; mark < MARK_COUNT; mark++)
        add_figure(&column->figures[mark], values[mark], column->numbers.count == 0);
    witness(&column->numbers, cell.text, line);
    column->long_numbers += cell.text.size > DECIMAL_DOUBLE_DIGITS && values[0].scale == 0 &&
                            decimal_digits(values[0]) > DECIMAL_DOUBLE_DIGITS;
    column->packed_dates += unpack_date(values[0], &date);
}

static void hear_spelling(Column *column, const Numeral *numeral, Cell cell, uint64_t line)
{
    Bytes digits = numeral->digits;
    bool is_bare = !numeral->separated && !numeral->exponent && !numeral->currency &&
                   !numeral->percent && !numeral->negative;

    if (is_bare && digits.size > 1 &&
        (digits.data[0] == '0' || (numeral->plus && digits.size >= PHONE_DIGITS)))
        witness(&column->ids, cell.text, line);
    if (numeral->currency && column->currency && strcmp(numeral->currency, column->currency) != 0)
        witness(&column->other_currency, cell.text, line);
    else if (numeral->currency)
        column->currency = numeral->currency;
    if (numeral->exponent >= SHORTENED_EXPONENT)
        witness(&column->shortened, cell.text, line);
    column->implies_point |= numeral_implies_point(numeral);

    Decimal plain;
    if (column->decorated.count == 0 && !is_bare && !decimal_parse(cell.text, &plain))
        witness(&column->decorated, cell.text, line);
}

static bool hear_number(Column *column, Cell cell, uint64_t line)
{
    Decimal values[MARK_COUNT];
    Numeral numeral;

    if (!numeral_scan(cell.text, &numeral))
        return false;

    bool as_point = numeral_value(&numeral, '.', &values[MARK_POINT]);
    bool as_comma = numeral.separated && numeral_value(&numeral, ',', &values[MARK_COMMA]);
    if (!as_point && !as_comma)
        return false;
    if (!as_point || !as_comma) {
        Mark only = as_point ? MARK_POINT : MARK_COMMA;
        values[!only] = values[only];
        if (numeral.separated)
            witness(&column->figures[only].sure, cell.text, line);
    } else if (values[MARK_POINT].scale != values[MARK_COMMA].scale) {
        witness(&column->either_mark, cell.text, line);
    }
    hear_spelling(column, &numeral, cell, line);
    hear_figures(column, cell, line, values);
    return true;
}

static bool hear_date(Column *column, Cell cell, uint64_t line)
{
    WrittenDate date;

    if (!date_scan(cell.text, &date))
        return false;

    bool day_first = date_fits(&date, ORDER_DMY);
    bool month_first = date_fits(&date, ORDER_MDY);
    if (!day_first && !month_first && !(date.short_year && date_fits(&date, ORDER_YMD)))
        return false;

    DateOrder only = day_first ? ORDER_DMY : month_first ? ORDER_MDY : ORDER_YMD;
    if (!date.order && !(day_first && month_first))
        witness(&column->orders[only], cell.text, line);
    else if (!date.order && date.parts[0] != date.parts[1])
        witness(&column->orders[ORDER_UNKNOWN], cell.text, line);
    if (!date.order && !(date.short_year && date_fits(&date, ORDER_YMD)))
        witness(&column->year_last, cell.text, line);
    column->has_dots |= !date.order && date.dotted;
    column->has_slashes |= !date.order && !date.dotted;
    column->has_times |= date_has_time(&date);
    if (date.order != ORDER_YMD || cell.text.size < 10 || cell.text.data[7] != '-')
        witness(&column->respelled, cell.text, line);
    witness(&column->dates, cell.text, line);
    return true;
}

void column_hear(Column *column, Cell cell, uint64_t line)
{
    Decimal value;

    if (cell.text.size == 0) {
        witness(&column->blanks, cell.text, line);
        return;
    }

    tally(column, cell.text);
    if (cell.kind == CELL_NUMBER && decimal_parse(cell.text, &value))
        hear_figures(column, cell, line, (Decimal[]){ value, value });
    else if (cell.kind == CELL_UNCOMPUTED)
        witness(&column->uncomputed, cell.text, line);
    else if (cell.kind == CELL_ID)
        witness(&column->ids, cell.text, line);
    else if (!hear_number(column, cell, line) && !hear_date(column, cell, line))
        witness(cell_is_absence(cell) ? &column->absences : &column->words, cell.text, line);
}

static ColumnType likely_type(const Column *column)
{
    uint64_t numbers = column->numbers.count;
    uint64_t dates = column->dates.count;
    uint64_t words = column->words.count;

    if (column->ids.count == 0 && numbers && numbers >= words + dates)
        return COLUMN_DECIMAL;
    return dates && dates >= words + numbers + column->ids.count ? COLUMN_DATE : COLUMN_TEXT;
}

void column_add_habits(const Column *column, Habits *habits)
{
    ColumnType type = likely_type(column);

    for (Mark mark = 0; type == COLUMN_DECIMAL && mark < MARK_COUNT; mark++)
        habits->marks[mark] |= column->figures[mark].sure.count > 0;
    for (DateOrder order = ORDER_DMY; type == COLUMN_DATE && order <= ORDER_YMD; order++)
        habits->orders[order] |= column->orders[order].count > 0;
}

/* For a column whose own cells don't tell. Only semicolons make 1.234 suspect by themselves. */
static bool guess_mark(Column *column, const Habits *habits)
{
    bool has_point = strchr(column->either_mark.text, '.') != NULL;

    column->mark = MARK_POINT;
    if (column->implies_point || column->either_mark.count == 0)
        return true;
    if (habits->marks[MARK_POINT] == habits->marks[MARK_COMMA])
        return has_point && !habits->marks[MARK_COMMA] && habits->delimiter != ';' &&
               !column->currency;
    column->mark = habits->marks[MARK_POINT] ? MARK_POINT : MARK_COMMA;
    return true;
}

static char *decide_mark(Column *column, const Reading *reading, const Habits *habits)
{
    const Witness *point = &column->figures[MARK_POINT].sure;
    const Witness *comma = &column->figures[MARK_COMMA].sure;

    column->mark = reading->decimal_mark == ',' || (!reading->decimal_mark && comma->count);
    if (column->other_currency.count)
        return alloc_printf("it mixes currencies, as in " AT "; convert them, or split the column",
                            OF(column->other_currency));
    if (point->count && comma->count)
        return alloc_printf("it mixes decimal points, as in " AT ", with decimal commas, as in " AT
                            "; write them one way, for which decimal_mark then stands",
                            OF(*point), OF(*comma));
    if (reading->decimal_mark && column->figures[!column->mark].sure.count)
        return alloc_printf(AT " is no number if decimal_mark is \"%c\"",
                            OF(column->figures[!column->mark].sure), reading->decimal_mark);
    if (reading->decimal_mark || point->count || comma->count || guess_mark(column, habits))
        return NULL;
    return alloc_printf(AT " is ambiguous: it may have a thousands separator or a decimal mark; "
                           "set decimal_mark to \".\" or \",\"",
                        OF(column->either_mark));
}

/* An order that is the only one in `seen`, or else unknown. */
static DateOrder sole_order(const bool *seen)
{
    if (seen[ORDER_DMY] + seen[ORDER_MDY] + seen[ORDER_YMD] != 1)
        return ORDER_UNKNOWN;
    return seen[ORDER_DMY] ? ORDER_DMY : seen[ORDER_MDY] ? ORDER_MDY : ORDER_YMD;
}

/* Dates that the column's order can't read, or NULL. */
static const Witness *find_misfit(const Column *column)
{
    if (column->order == ORDER_YMD)
        return column->year_last.count ? &column->year_last : NULL;
    for (DateOrder order = ORDER_DMY; column->order && order <= ORDER_YMD; order++)
        if (order != column->order && column->orders[order].count)
            return &column->orders[order];
    return NULL;
}

static char *decide_order(Column *column, const Reading *reading, const Habits *habits)
{
    const Witness *orders = column->orders;
    Habits own = { 0 };

    column_add_habits(column, &own);
    column->order = reading->date_order ? reading->date_order : sole_order(own.orders);
    if (orders[ORDER_DMY].count && orders[ORDER_MDY].count && column->order != ORDER_YMD)
        return alloc_printf("it mixes dates with the day first, as in " AT ", and with the month "
                            "first, as in " AT "; no date_order fits both, so write them one way",
                            OF(orders[ORDER_DMY]), OF(orders[ORDER_MDY]));

    const Witness *misfit = find_misfit(column);
    if (misfit)
        return alloc_printf(AT " is no date if date_order is \"%s\"", OF(*misfit),
                            date_order_names[column->order - ORDER_DMY]);
    if (!column->order)
        column->order = sole_order(habits->orders);

    /* No country writes the month first with dots. */
    if (!column->order && column->has_dots && !column->has_slashes)
        column->order = ORDER_DMY;
    if (column->order || orders[ORDER_UNKNOWN].count == 0)
        return NULL;
    return alloc_printf(AT " is ambiguous: the day or the month may be first; set date_order to "
                           "\"dmy\" or \"mdy\"",
                        OF(orders[ORDER_UNKNOWN]));
}

static bool is_named_as_date(const char *name)
{
    return strcasestr(name, "date") || strcasestr(name, "datum") ||
           bytes_contains_any(bytes_of(name), WORDS("日期", "日付", "时间"));
}

/* No amount is so long, and SQLite would round what does not fit its integers. */
static bool has_long_ids(const Column *column)
{
    const Figures *figures = &column->figures[MARK_POINT];

    return column->long_numbers == column->numbers.count ||
           (column->long_numbers && figures->beyond_int64 && !figures->has_fractions);
}

static char *find_doubt(const Column *column, const Reading *reading)
{
    if (column->type == COLUMN_INTEGER && column->shortened.count)
        return alloc_printf(AT " has lost its last digits, if it is an id; export it as text",
                            OF(column->shortened));
    if (column->type == COLUMN_DATE && column->order == ORDER_DMY && !reading->date_order &&
        column->has_slashes && column->year_last.count == 0)
        return alloc_printf(AT " is read with the day first; if the year is first, set date_order "
                               "to \"ymd\"",
                            OF(column->respelled));
    return NULL;
}

void column_decide(Column *column, const Reading *reading, const Habits *habits)
{
    uint64_t numbers = column->numbers.count;

    column->type = likely_type(column);
    column->is_id = (column->type == COLUMN_TEXT && column->ids.count) ||
                    (column->type == COLUMN_DECIMAL && has_long_ids(column));
    if (column->is_id)
        column->type = COLUMN_TEXT;
    if (column->type == COLUMN_DECIMAL && column->packed_dates == numbers &&
        is_named_as_date(column->name))
        column->type = COLUMN_DATE;

    if (column->uncomputed.count)
        column->problem = alloc_printf("line %" PRIu64 " has a formula with no stored value; open "
                                       "and save the workbook in a spreadsheet, or write values",
                                       column->uncomputed.line);
    else if (column->type == COLUMN_DECIMAL)
        column->problem = decide_mark(column, reading, habits);
    else if (column->type == COLUMN_DATE)
        column->problem = decide_order(column, reading, habits);

    const Figures *figures = &column->figures[column->mark];
    if (column->problem)
        column->type = COLUMN_TEXT;
    if (column->type == COLUMN_DECIMAL && !figures->has_fractions && !figures->beyond_int64)
        column->type = COLUMN_INTEGER;
    column->doubt = find_doubt(column, reading);
}

bool cell_number(Cell cell, Mark mark, Decimal *ret_value)
{
    Numeral numeral;

    if (cell.kind == CELL_NUMBER)
        return decimal_parse(cell.text, ret_value);
    return cell.kind == CELL_TEXT && numeral_scan(cell.text, &numeral) &&
           numeral_value(&numeral, marks[mark], ret_value);
}

bool cell_is_value(Cell cell)
{
    WrittenDate date;
    Decimal number;

    return cell.kind != CELL_TEXT || cell_number(cell, MARK_POINT, &number) ||
           cell_number(cell, MARK_COMMA, &number) || date_scan(cell.text, &date);
}

Datum column_read(const Column *column, Cell cell, DateText *room)
{
    Datum datum = { .text = cell.text };
    WrittenDate date;

    if (column->type == COLUMN_INTEGER || column->type == COLUMN_DECIMAL)
        datum.is_number = cell_number(cell, column->mark, &datum.number);
    if (column->type != COLUMN_DATE)
        return datum;

    if ((date_scan(cell.text, &date) && date_fits(&date, column->order)) ||
        (decimal_parse(cell.text, &datum.number) && unpack_date(datum.number, &date))) {
        *room = date_format(&date, column->order, column->has_times);
        datum.text = bytes_of(room->text);
    }
    return datum;
}

Witness column_strays(const Column *column)
{
    bool all_packed = column->packed_dates == column->numbers.count;
    const Witness *kinds[] = {
        &column->words,
        &column->absences,
        column->type != COLUMN_DATE ? &column->dates
        : all_packed                ? NULL
                                    : &column->numbers,
    };
    Witness first = { 0 };

    for (size_t i = 0; column->type != COLUMN_TEXT && i < ARRAY_SIZE(kinds) && kinds[i]; i++) {
        uint64_t count = first.count + kinds[i]->count;
        if (kinds[i]->count && (first.count == 0 || kinds[i]->line < first.line))
            first = *kinds[i];
        first.count = count;
    }
    return first;
}

void column_free(Column *column)
{
    for (size_t i = 0; i < FEW_VALUES; i++)
        buffer_free(&column->values[i].text);
    free(column->name);
    free(column->problem);
    free(column->doubt);
}
