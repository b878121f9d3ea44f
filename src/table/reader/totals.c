#include "table/reader/totals.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"

static const char *const total_words[] = {
    "total",  "totals", "grand total",   "overall total", "sum",         "合计",
    "总计",   "共计",   "总和",          "汇总",          "合計",        "総計",
    "總計",   "総合計", "gesamt",        "gesamtsumme",   "summe",       "insgesamt",
    "totaal", "totale", "total général", "total general", "total geral", "suma",
    "Итого",  "ИТОГО",  "Всего",         "합계",          "총계",        NULL,
};
static const char *const subtotal_words[] = {
    "subtotal", "sub-total", "sub total", "小计", "小計", "zwischensumme", "sous-total", NULL,
};
static const char *const statistic_words[] = {
    "average", "mean", "avg", "count", "min", "max", "平均", "平均值", NULL,
};

/* Columns whose total is not their sum. */
static const char *const ratio_words[] = {
    "avg",  "average", "mean", "median", "rate",   "ratio",  "share",  "pct",      "percent",
    "%",    "per ",    "per_", "price",  "margin", "growth", "unique", "distinct", "max",
    "min_", "minimum", "均",   "率",     "比",     "单价",   "単価",   NULL,
};

/* Spaces don't count, since Chinese forms spread a label out: 合  计. */
static bool take_word(Bytes *text, const char *word)
{
    Bytes rest = *text;

    for (; *word; word++) {
        if (*word == ' ')
            continue;
        if ((*word & 0xC0) != 0x80)
            rest = cell_trim(rest);
        if (rest.size == 0 || tolower((unsigned char)rest.data[0]) != (unsigned char)*word)
            return false;
        rest = bytes_skip(rest, 1);
    }
    *text = cell_trim(rest);
    return true;
}

/* The word alone, or with a colon or a remark in parentheses. */
static bool is_one_of(Bytes text, const char *const *words)
{
    for (int first = tolower((unsigned char)text.data[0]); *words; words++) {
        Bytes rest = text;
        if ((unsigned char)**words == first && take_word(&rest, *words) &&
            (rest.size == 0 || strchr(":(", rest.data[0]) || bytes_starts_with(rest, "：") ||
             bytes_starts_with(rest, "（")))
            return true;
    }
    return false;
}

static bool mentions_total(Bytes text)
{
    static const char *const affixes[] = { "汇总", "合计", "总计", "合計", NULL };

    bool may_be_chinese = (text.data[0] | text.data[text.size - 1]) & 0x80;

    if (!may_be_chinese && (text.data[0] | 0x20) != 't' && (text.data[text.size - 1] | 0x20) != 'l')
        return false;
    for (const char *const *word = affixes; *word; word++)
        if (bytes_starts_with(text, *word) || bytes_equal(bytes_tail(text, strlen(*word)), *word))
            return true;
    return bytes_starts_with_any_case(text, "total ") ||
           bytes_starts_with_any_case(text, "total_") ||
           bytes_starts_with_any_case(bytes_tail(text, 6), " total") || bytes_equal(text, "All");
}

/* Beside its label such a row has only figures, or dashes in their place. */
static bool has_only_figures(const Row *row, size_t label)
{
    for (size_t i = 0; i < row->count; i++) {
        Bytes text = row->cells[i].text;
        if (i != label && text.size && !cell_is_value(row->cells[i]) &&
            !isdigit((unsigned char)text.data[0]) && !is_one_of(text, total_words) &&
            !is_one_of(text, WORDS("-", "--", "—", "/", "all", "n/a", "nan")))
            return false;
    }
    return true;
}

static Remark classify_label(Bytes text, bool at_foot)
{
    if (is_one_of(text, total_words))
        return REMARK_TOTAL;
    if (is_one_of(text, subtotal_words))
        return REMARK_SUBTOTAL;
    if (mentions_total(text))
        return REMARK_MAYBE_TOTAL;
    return at_foot && is_one_of(text, statistic_words) ? REMARK_NOTE : REMARK_NONE;
}

static bool is_note(const Row *row, bool at_foot)
{
    Cell first = row->cells[row_start(row)];
    bool is_prose = memchr(first.text.data, ' ', first.text.size) ||
                    memchr(first.text.data, ':', first.text.size) ||
                    bytes_contains(first.text, "：") || first.text.data[0] == '#';

    if (row->filled == 2)
        return first.text.data[first.text.size - 1] == ':';
    return row->filled == 1 && !cell_is_value(first) &&
           (at_foot || row->after_gap + is_prose + (row->fields == 1) >= 2);
}

/* A label may follow a number, such as an index, but not another word. */
static size_t find_label(const Row *row)
{
    size_t first = row_start(row);

    return first +
           (first + 2 < row->count && isdigit((unsigned char)row->cells[first].text.data[0]) &&
            row->cells[first + 1].text.size && is_one_of(row->cells[first + 1].text, total_words));
}

Remark totals_classify(const Row *row, size_t width, bool at_foot)
{
    if (width < 2)
        return REMARK_NONE;

    size_t label = find_label(row);
    Remark remark = classify_label(row->cells[label].text, at_foot);
    if (remark != REMARK_NONE && has_only_figures(row, label))
        return remark;
    if ((remark == REMARK_TOTAL || remark == REMARK_SUBTOTAL) && row->filled > 2)
        return REMARK_MAYBE_TOTAL;
    if (row->filled <= 2 && is_note(row, at_foot))
        return REMARK_NOTE;
    return row->filled < width && label > 0 && has_only_figures(row, width) ? REMARK_MAYBE_TOTAL
                                                                            : REMARK_NONE;
}

/* A spreadsheet adds doubles and shows fewer decimals than its rows may have. */
static bool matches(Decimal sum, Decimal total)
{
    double real = decimal_to_double(sum);

    if (decimal_digits(decimal_trim(sum)) > DECIMAL_DOUBLE_DIGITS && sum.scale > 6)
        return fabs(real - decimal_to_double(total)) <= fabs(real) * 1e-12;
    return decimal_round(&sum, total.scale > 2 ? total.scale : 2) &&
           decimal_compare(sum, total) == 0;
}

/* A total may have a separator where none of its rows has, so it is read both ways. */
static bool shows(Cell cell, Decimal sum)
{
    Decimal total;

    for (Mark mark = 0; mark < MARK_COUNT; mark++)
        if (cell_number(cell, mark, &total) && matches(sum, total))
            return true;
    return false;
}

static bool adds_up(Cell cell, const Column *column)
{
    Decimal part;

    for (const Figures *f = column->figures; f < column->figures + MARK_COUNT; f++)
        if (shows(cell, f->sum) ||
            (decimal_subtract(f->sum, f->sum_at_subtotal, &part) && shows(cell, part)))
            return true;
    return false;
}

static bool names_any(const char *name, const char *const *words)
{
    for (; *words; words++)
        for (const char *at = name; (at = strcasestr(at, *words)); at++)
            if (at == name || !isalpha((unsigned char)*at) || !isalpha((unsigned char)at[-1]) ||
                isupper((unsigned char)*at))
                return true;
    return false;
}

static bool is_ratio(const Column *column, Cell cell)
{
    bool is_of_sums = names_any(column->name, WORDS("total", "sum", "总", "合计")) &&
                      !names_any(column->name, WORDS("share", "pct", "percent", "%", "比"));

    return (names_any(column->name, ratio_words) && !is_of_sums) || bytes_contains(cell.text, "%");
}

/* Of "450 dollars", the number. */
static Cell figure_in(Cell cell)
{
    size_t size = 0;

    while (size < cell.text.size && strchr("0123456789.,", cell.text.data[size]))
        size++;
    return size && !cell_is_value(cell) ? (Cell){ bytes_head(cell.text, size), CELL_TEXT } : cell;
}

Agreement totals_compare(const Row *row, const Column *columns, size_t width)
{
    size_t label = find_label(row);
    bool agrees = false;
    bool differs = false;

    for (const Column *column = columns; column < columns + width; column++) {
        Cell cell = row_cell(row, column->position);

        if (column->position < label || column->numbers.count == 0 || cell.text.size == 0)
            continue;
        if (adds_up(cell, column))
            agrees |= column->figures[MARK_POINT].sum.units != 0;
        else
            differs |= cell_is_value(cell) && !is_ratio(column, cell);
    }
    return !agrees ? AGREES_NOWHERE : differs ? AGREES_IN_PART : AGREES_WHOLLY;
}

char *totals_find_stray_figure(const Row *row, const Column *columns, size_t width)
{
    size_t label = find_label(row);
    bool is_note = totals_classify(row, width, true) == REMARK_NOTE;

    for (const Column *column = columns; column < columns + width; column++) {
        Cell cell = figure_in(row_cell(row, column->position));

        if (column->position > label && column->numbers.count && cell.text.size &&
            cell_is_value(cell) &&
            (is_note ? is_one_of(row->cells[label].text, statistic_words)
                     : !adds_up(cell, column) && !is_ratio(column, cell)))
            return alloc_printf("%s on line %" PRIu64
                                " is %.*s, which is neither data nor the sum of the rows above it",
                                column->name, row->line, (int)cell.text.size, cell.text.data);
    }
    return NULL;
}

char *totals_find_fault(const Row *row, const Column *columns, size_t width)
{
    size_t label = find_label(row);

    for (const Column *column = columns; column < columns + width; column++) {
        Cell cell = figure_in(row_cell(row, column->position));
        bool has_numbers = column->type == COLUMN_INTEGER || column->type == COLUMN_DECIMAL;
        Decimal sum = column->figures[column->mark].sum;

        if (cell.kind == CELL_UNCOMPUTED)
            return alloc_printf("the total of %s on line %" PRIu64 " is a formula with no stored "
                                "value",
                                column->name, row->line);
        if (column->position < label || !has_numbers || !cell.text.size || !cell_is_value(cell) ||
            shows(cell, sum) || is_ratio(column, cell))
            continue;
        return alloc_printf(
            "the total of %s on line %" PRIu64 " is %.*s, but its rows add up to %s", column->name,
            row->line, (int)cell.text.size, cell.text.data, decimal_format(sum).text);
    }
    return NULL;
}

bool totals_are_entries(const Column *columns, size_t width)
{
    return width > 0 &&
           is_one_of(bytes_of(columns[0].name), WORDS("metric", "measure", "statistic", "stat",
                                                      "key", "kpi", "indicator", "指标", "指標"));
}
