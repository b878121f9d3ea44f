/*
 * What a column is, by all the cells that it has observed, and which of that is in doubt.
 *
 * A decimal mark or a date order is settled by the first of these that tells:
 * - the column's other cells, a currency whose country writes it so ($1,234 or Rp 1.250), or days
 *   that vary more than the years;
 * - the table's other columns, if they agree. Decimal commas there make 1.234 a thousand only if it
 *   has a currency, or stands beside a number such as 750;
 * - for an artifact, its inputs;
 * - the conventions in docs/tables.md.
 */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "check/helper/reader/column.h"

#define AT "\"%s\" on line %" PRIu64
#define OF(cells) (cells).text, (cells).line

/* The text starts with the cell and its line. */
#define DECIDE(column, weight, choice, cells, ...)                                                 \
    decide(column, weight, choice, &(cells), alloc_printf(__VA_ARGS__))

enum { SIGNIFICANT_SPAN = 5 };

/* Returns whether the choice is to go the other way. */
static bool decide(Column *column, Weight weight, Choice choice, const Occurrences *cells,
                   char *text)
{
    decisions_add(&column->decisions, weight, choice, cells->line,
                  alloc_printf(AT " %s", OF(*cells), text));
    free(text);
    return column->flipped & choice;
}

static bool is_listed(const StrList *names, const Column *column)
{
    for (size_t i = 0; i < names->count; i++) {
        AUTO_FREE char *key = column_key(names->items[i]);
        if (strcmp(key, column->key) == 0)
            return true;
    }
    return false;
}

static ColumnType likely_type(const Column *column)
{
    uint64_t numbers = column->numbers.all.count;
    uint64_t dates = column->dates.all.count;
    uint64_t words = column->words.count;

    if (column->ids.count == 0 && numbers > column->numbers.addresses && numbers >= words + dates)
        return COLUMN_DECIMAL;
    return dates && dates >= words + numbers + column->ids.count ? COLUMN_DATE : COLUMN_TEXT;
}

static bool may_be_codes(const Column *column)
{
    const NumberEvidence *numbers = &column->numbers;

    bool is_named_so =
        bytes_contains_any(bytes_of(column->key), WORDS("version", "release", "code", "section",
                                                        "chapter", "clause", "wbs"));

    if (numbers->has_no_codes || !numbers->padded.count || !numbers->has_one_decimal)
        return false;
    if (numbers->has_hundredths)
        return numbers->same_value.count && numbers->all.count < FEW_VALUES;
    return numbers->same_value.count || is_named_so ||
           (!numbers->has_other_majors && numbers->all.count > 2);
}

void column_add_conventions(const Column *column, Conventions *conventions)
{
    ColumnType type = may_be_codes(column) ? COLUMN_TEXT : likely_type(column);

    for (Mark mark = 0; type == COLUMN_DECIMAL && mark < MARK_COUNT; mark++)
        conventions->marks[mark] |= column->numbers.stats[mark].sure.count > 0;
    for (DateOrder order = ORDER_DMY; type == COLUMN_DATE && order <= ORDER_YMD; order++)
        conventions->orders[order] |= column->dates.orders[order].count > 0;
}

void column_add_decided(const Column *column, char delimiter, Conventions *conventions)
{
    const DateEvidence *dates = &column->dates;

    conventions->has_codes |= column->is_code;
    if (column_is_numeric(column) && column->mark == MARK_COMMA)
        conventions->comma_delimiter = (char)(delimiter ? delimiter : ';');
    if (column->type == COLUMN_DATE && (dates->has_dots || dates->has_slashes) &&
        !(decisions_choices(&column->decisions) & (CHOICE_DATE_ORDER | CHOICE_YEAR_FIRST)))
        conventions->orders[column->order] = true;
}

/*
 * For a column whose numbers all have three digits after their one separator, if they have any.
 * Returns what speaks for `*ret_groups`, that it groups thousands; or NULL, if too little does.
 */
static const char *weigh_separator(const Column *column, const ReadOptions *options,
                                   const Conventions *conventions, char delimiter, bool *ret_groups)
{
    const NumberEvidence *numbers = &column->numbers;
    Mark own = strchr(numbers->either_mark.text, ',') ? MARK_COMMA : MARK_POINT;
    bool is_plain = own == MARK_POINT && !numbers->currency && (delimiter == ',' || !delimiter);

    *ret_groups = true;
    if (numbers->currency && numbers->currency->decimal_mark == (own == MARK_POINT ? ',' : '.') &&
        !conventions->marks[own])
        return "its currency is written";

    /* A number with three decimals is often a program's, even among decimal commas. */
    if (conventions->marks[!own] && !conventions->marks[own] &&
        (own == MARK_COMMA || numbers->has_small_integers || numbers->currency))
        return "the other columns are written";

    *ret_groups = false;
    if (conventions->marks[own] && !conventions->marks[!own] &&
        !(numbers->has_small_integers && numbers->round_ones))
        return "the other columns are written";
    if (is_plain && !conventions->marks[!own] &&
        (options->inputs
             ? options->inputs->comma_delimiter != delimiter || !delimiter
             : !numbers->has_small_integers && numbers->round_ones < numbers->either_mark.count))
        return "programs write numbers";
    *ret_groups = own == MARK_COMMA || (numbers->has_small_integers && !options->inputs);
    return NULL;
}

static void guess_mark(Column *column, const ReadOptions *options, const Conventions *conventions,
                       char delimiter)
{
    const Occurrences *either = &column->numbers.either_mark;
    bool groups;
    const char *reason = weigh_separator(column, options, conventions, delimiter, &groups);

    if (reason)
        DECIDE(column, WEIGHT_ASSUMPTION, CHOICE_NONE, *either,
               "is read with a %s, as %s; if that is wrong, set decimal_mark",
               groups ? "thousands separator" : "decimal mark", reason);
    else
        groups ^= DECIDE(column, WEIGHT_PROBLEM, CHOICE_DECIMAL_MARK, *either,
                         "is ambiguous: it may have a thousands separator or a decimal mark; set "
                         "decimal_mark to \".\" or \",\"");
    column->mark = groups == (strchr(either->text, ',') != NULL) ? MARK_POINT : MARK_COMMA;
}

static char *decide_mark(Column *column, const ReadOptions *options, const Conventions *conventions,
                         char delimiter)
{
    const NumberEvidence *numbers = &column->numbers;
    const Occurrences *point = &numbers->stats[MARK_POINT].sure;
    const Occurrences *comma = &numbers->stats[MARK_COMMA].sure;
    char given = options->settings.decimal_mark;

    column->mark = given == ',' || (!given && comma->count);
    if (numbers->other_currency.count)
        return alloc_printf("it mixes currencies, as in " AT "; convert them, or split the column",
                            OF(numbers->other_currency));
    if (point->count && comma->count)
        return alloc_printf("it mixes decimal points, as in " AT ", with decimal commas, as in " AT
                            "; write them one way, for which decimal_mark then stands",
                            OF(*point), OF(*comma));
    if (given && numbers->stats[!column->mark].sure.count)
        return alloc_printf(AT " is no number if decimal_mark is \"%c\"",
                            OF(numbers->stats[!column->mark].sure), given);
    if (!given && !point->count && !comma->count && numbers->either_mark.count)
        guess_mark(column, options, conventions, delimiter);
    return NULL;
}

/* An order that is the only one in `seen`, or else unknown. */
static DateOrder sole_order(const bool *seen)
{
    if (seen[ORDER_DMY] + seen[ORDER_MDY] + seen[ORDER_YMD] != 1)
        return ORDER_UNKNOWN;
    return seen[ORDER_DMY] ? ORDER_DMY : seen[ORDER_MDY] ? ORDER_MDY : ORDER_YMD;
}

/* Dates that the column's order can't read, or NULL. */
static const Occurrences *find_misfit(const Column *column)
{
    const DateEvidence *dates = &column->dates;

    if (column->order == ORDER_YMD)
        return dates->year_last.count ? &dates->year_last : NULL;
    for (DateOrder order = ORDER_DMY; column->order && order <= ORDER_YMD; order++)
        if (order != column->order && dates->orders[order].count)
            return &dates->orders[order];
    return NULL;
}

/* For dates that fit either order. No country writes the month first with dots. */
static void guess_order(Column *column, const Conventions *conventions, DateOrder inherited)
{
    const DateEvidence *dates = &column->dates;
    const Occurrences *either = &dates->orders[ORDER_UNKNOWN];

    column->order = sole_order(conventions->orders) ? sole_order(conventions->orders) : inherited;
    if (find_misfit(column))
        column->order = ORDER_UNKNOWN;
    if (!column->order && dates->has_dots && !dates->has_slashes)
        column->order = ORDER_DMY;
    if (either->count && column->order)
        DECIDE(column, WEIGHT_ASSUMPTION, CHOICE_NONE, *either,
               "is read in the order %s, like other dates; if that is wrong, set date_order",
               date_order_names[column->order - ORDER_DMY]);
    else if (either->count)
        column->order = DECIDE(column, WEIGHT_PROBLEM, CHOICE_DATE_ORDER, *either,
                               "is ambiguous: the day or the month may be first; set date_order "
                               "to \"dmy\" or \"mdy\"")
                            ? ORDER_MDY
                            : ORDER_DMY;
}

/* In a table the days vary more than the years do. */
static bool may_have_year_first(const Column *column)
{
    const DateEvidence *dates = &column->dates;
    int last_span = dates->spans[0][1] - dates->spans[0][0];
    int first_span = dates->spans[1][1] - dates->spans[1][0];

    if (column->order != ORDER_DMY || dates->year_last.count)
        return false;
    return dates->has_slashes ? first_span < last_span + (last_span ? SIGNIFICANT_SPAN : 1)
                              : dates->has_dots && first_span + SIGNIFICANT_SPAN <= last_span;
}

static void decide_century(Column *column, const ReadOptions *options)
{
    const DateEvidence *dates = &column->dates;
    const Occurrences *ahead = &dates->ahead[column->order == ORDER_YMD];
    uint64_t given = options->settings.pivot_year;

    if (!given && options->inputs)
        given = options->inputs->pivot_year;
    column->pivot_year = given ? (int)given : DEFAULT_PIVOT_YEAR;
    if (given || !dates->short_years.count)
        return;
    if (!ahead->count && decisions_choices(&column->decisions))
        return;
    if (!ahead->count)
        DECIDE(column, WEIGHT_ASSUMPTION, CHOICE_NONE, dates->short_years,
               "has a year of two digits, which is taken to be %d or later; if that is wrong, set "
               "pivot_year",
               DEFAULT_PIVOT_YEAR);
    else if (DECIDE(column, WEIGHT_PROBLEM, CHOICE_CENTURY, *ahead,
                    "is ambiguous: its year may be past or yet to come; set pivot_year to the "
                    "earliest that two digits stand for, such as 1930 or 2000"))
        column->pivot_year = date_next_year() - 99;
}

static char *decide_order(Column *column, const ReadOptions *options,
                          const Conventions *conventions)
{
    const DateEvidence *dates = &column->dates;
    const Occurrences *orders = dates->orders;
    DateOrder inherited = options->inputs ? sole_order(options->inputs->orders) : ORDER_UNKNOWN;
    DateOrder given = options->settings.date_order;
    WrittenDate named;
    Conventions own = { 0 };

    column_add_conventions(column, &own);
    if (!dates->year_last.count && (own.orders[ORDER_YMD] || inherited == ORDER_YMD))
        own = (Conventions){ .orders[ORDER_YMD] = true };
    column->order = given ? given : sole_order(own.orders);
    if (orders[ORDER_DMY].count && orders[ORDER_MDY].count && column->order != ORDER_YMD)
        return alloc_printf("it mixes dates with the day first, as in " AT ", and with the month "
                            "first, as in " AT "; no date_order fits both, so write them one way",
                            OF(orders[ORDER_DMY]), OF(orders[ORDER_MDY]));
    if (dates->unsure_month.count &&
        (!date_scan(bytes_of(dates->unsure_month.text), ~dates->excluded, &named) ||
         named.is_month_unsure))
        return alloc_printf(AT " names a month that differs by language; write it as a number",
                            OF(dates->unsure_month));

    const Occurrences *misfit = find_misfit(column);
    if (misfit)
        return alloc_printf(AT " is no date if date_order is \"%s\"", OF(*misfit),
                            date_order_names[column->order - ORDER_DMY]);
    if (!column->order)
        guess_order(column, conventions, inherited);
    if (!given && !inherited && may_have_year_first(column) &&
        DECIDE(column, WEIGHT_PROBLEM, CHOICE_YEAR_FIRST, dates->short_years,
               "is ambiguous: the day or the year may be first; set date_order to \"dmy\" or "
               "\"ymd\""))
        column->order = ORDER_YMD;
    decide_century(column, options);
    return NULL;
}

static bool is_named_as_date(const char *name)
{
    return strcasestr(name, "date") || strcasestr(name, "datum") ||
           bytes_contains_any(bytes_of(name), WORDS("日期", "日付", "时间"));
}

/* No amount is so long, and SQLite would round what does not fit its integers. */
static bool has_long_ids(const NumberEvidence *numbers)
{
    const NumberStats *stats = &numbers->stats[MARK_POINT];

    return numbers->long_ones == numbers->all.count ||
           (numbers->long_ones && stats->beyond_int64 && !stats->has_fractions);
}

/* An artifact may hold its input's codes without showing that they are such. */
static bool has_codes(Column *column, const ReadOptions *options)
{
    const NumberEvidence *numbers = &column->numbers;
    bool looks_so = may_be_codes(column);

    if (options->settings.decimal_mark ||
        !(looks_so || (options->inputs && options->inputs->has_codes && numbers->padded.count)))
        return false;
    return (looks_so && !options->inputs) ^
           DECIDE(column, WEIGHT_PROBLEM, CHOICE_CODES, numbers->padded,
                  "is ambiguous: it may be a code, whose last 0 counts, or a number; list the "
                  "column in text_columns, or set decimal_mark to \".\"");
}

static void doubt_words(Column *column, const ReadOptions *options)
{
    const PhraseEvidence *phrases = &column->phrases;
    Occurrences mismatches = column_mismatches(column);
    bool is_text = column->type == COLUMN_TEXT;

    if (mismatches.count)
        DECIDE(column, WEIGHT_DOUBT, CHOICE_WORDS, mismatches,
               "is not a %s (%" PRIu64 " such); mend it, or list it in na_values if it stands for "
               "none",
               column->type == COLUMN_DATE ? "date" : "number", mismatches.count);
    if (is_text && column->other_marks.count && !column->is_code && !options->settings.na_values)
        DECIDE(column, WEIGHT_DOUBT, CHOICE_MARKS, column->other_marks,
               "may be a value, or stand for none; list the column in text_columns, or the mark in "
               "na_values");
    else
        column->flipped &= ~(Choices)CHOICE_MARKS;
    if (is_text && !column->is_code && !phrases->differs && phrases->sorts_wrongly &&
        phrases->is_amount)
        DECIDE(column, WEIGHT_PROBLEM, CHOICE_TEXT_ORDER, column->words,
               "is text, and sorts as text; write a plain number or date, or list the column in "
               "text_columns");
    else if (is_text && !column->is_code && !column->problem && column->numbers.has_other_widths &&
             2 * column->numbers.all.count >= column->words.count)
        DECIDE(column, WEIGHT_DOUBT, CHOICE_TEXT_ORDER, column->numbers.all,
               "is in a column of text, and sorts as text; if it should, list the column in "
               "text_columns");
    else
        column->flipped &= ~(Choices)CHOICE_TEXT_ORDER;
}

void column_decide(Column *column, const ReadOptions *options, const Conventions *conventions,
                   char delimiter)
{
    const NumberEvidence *numbers = &column->numbers;

    column->flipped = options->flipped;
    column->type = likely_type(column);
    column->is_code = is_listed(&options->settings.text_columns, column);
    if (column->is_code)
        column->flipped |= CHOICE_PLAIN_MARKS;
    else
        column->is_code = column->type == COLUMN_DECIMAL && has_codes(column, options);
    column->is_id = (column->type == COLUMN_TEXT && (column->ids.count || numbers->addresses)) ||
                    (column->type == COLUMN_DECIMAL && (column->is_code || has_long_ids(numbers)));
    if (column->is_id || column->is_code)
        column->type = COLUMN_TEXT;
    if (column->type == COLUMN_DECIMAL && numbers->packed_dates == numbers->all.count &&
        is_named_as_date(column->name))
        column->type = COLUMN_DATE;

    if (column->uncomputed.count)
        column->problem = alloc_printf("line %" PRIu64 " has a formula with no stored value; open "
                                       "and save the workbook in a spreadsheet, or write values",
                                       column->uncomputed.line);
    else if (column->type == COLUMN_DECIMAL)
        column->problem = decide_mark(column, options, conventions, delimiter);
    else if (column->type == COLUMN_DATE)
        column->problem = decide_order(column, options, conventions);

    const NumberStats *stats = &numbers->stats[column->mark];
    if (column->problem)
        column->type = COLUMN_TEXT;
    if (column->type == COLUMN_DECIMAL && !stats->has_fractions && !stats->beyond_int64)
        column->type = COLUMN_INTEGER;
    if (column->type == COLUMN_INTEGER && numbers->shortened.count)
        DECIDE(column, WEIGHT_ASSUMPTION, CHOICE_NONE, numbers->shortened,
               "has lost its last digits, if it is an id; export it as text");
    if (numbers->durations.count)
        DECIDE(column, WEIGHT_ASSUMPTION, CHOICE_NONE, numbers->durations,
               "is a duration, in days");
    doubt_words(column, options);
}
