#include "check/helper/reader/table_start.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

enum { LONGEST_PREAMBLE_ROWS = 12 };

/* As pandas writes a table with its index: only the corner is blank. */
static bool lacks_only_corner(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];
    const Row *next = row + 1;

    return index + 1 < head->count && !next->after_gap && row_start(row) == row_start(next) + 1 &&
           row->filled == row->count - row_start(row) && row->count >= next->count;
}

/* A gap, and then a row with values right beneath it. */
static bool starts_a_block(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];

    return row->after_gap && index + 1 < head->count && !row[1].after_gap &&
           row_has_values(row + 1);
}

/* Whether a fuller row of names follows, with nothing as full in between. */
static bool yields_to_later_names(const RowList *head, size_t index)
{
    size_t fullest = head->items[index].filled;

    for (size_t i = index + 1; i < head->count && i < index + LONGEST_PREAMBLE_ROWS; i++) {
        const Row *row = &head->items[i];
        bool starts_afresh =
            row_has_values(&head->items[index])
                ? row->after_gap
                : i == index + 1 && starts_a_block(head, i) && !head_has_missing_marks(row);

        if ((row->filled > fullest || (starts_afresh && row->filled == fullest)) &&
            !row_has_values(row))
            return head_has_values_after(head, i);
        if (row->filled > fullest)
            return false;
    }
    return false;
}

/* However many names it lacks, a row of them is no title if the data starts right beneath. */
static bool heads_values(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];

    return row->filled > 1 && !row_has_values(row) && index + 1 < head->count &&
           !row[1].after_gap && row->count >= row[1].count &&
           !row_has_only_names_and_years(row + 1);
}

static size_t skip_titles(const RowList *head)
{
    size_t fullest = 0;

    for (size_t i = 0; i < head->count; i++)
        fullest = MAX(fullest, head->items[i].filled);

    for (size_t i = 0; i < head->count; i++) {
        const Row *row = &head->items[i];
        bool labelled = head_is_label(row->cells[row_start(row)]) && row->filled <= 2;

        if (lacks_only_corner(head, i) ||
            ((row->filled * 2 > fullest || (heads_values(head, i) && row[1].filled == fullest)) &&
             !(labelled && (row->filled < fullest || row_has_values(row))) &&
             !yields_to_later_names(head, i)))
            return i;
    }
    return 0;
}

/* Of three columns at least, since a preamble of keys and values has two. */
static bool heads_words(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];
    size_t full = 0;

    for (const Row *below = row + 1; below < head->items + head->count && !below->after_gap;
         below++)
        full += below->filled == row->filled && below->count == row->count;
    return row->filled > 2 && full > 1 && head_is_names(row);
}

size_t table_start_count_first(const RowList *head)
{
    size_t end = 0;

    while (end < head->count && !head_names_numbers(head, end) && !heads_words(head, end))
        end++;
    for (end++; end < head->count && !head->items[end].after_gap &&
                !(head->items[end].filled == 1 && end + 1 < head->count &&
                  head_names_numbers(head, end + 1));)
        end++;
    for (size_t i = end; i < head->count; i++)
        if (head_names_numbers(head, i))
            return end;
    return head->count;
}

typedef enum RowKind {
    SURELY_NAMES,
    LIKELY_NAMES,
    LIKELY_DATA,
    SURELY_DATA,
} RowKind;

/* A name is neither an address nor found again in its own column. */
static bool has_word_of_data(const RowList *head, const Row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        Bytes text = row->cells[i].text;

        if (bytes_starts_with(text, "http") && bytes_contains(text, "://"))
            return true;
        if (bytes_contains(text, "@") && bytes_contains(row_cell(row + 1, i).text, "@"))
            return true;
        for (const Row *below = row + 2; text.size && below < head->items + head->count; below++)
            if (bytes_same(text, row_cell(below, i).text) && !below->after_gap &&
                !bytes_same(row_cell(row, !i).text, row_cell(below, !i).text))
                return true;
    }
    return false;
}

/* The first cell beneath that is not missing. */
static Cell first_below(const RowList *head, size_t index, size_t column)
{
    Cell cell = row_cell(&head->items[++index], column);

    while (++index < head->count && (!cell.text.size || text_is_missing_mark(cell.text)))
        cell = row_cell(&head->items[index], column);
    return cell;
}

/* Such as 10.0.0.1, which is no number, though other addresses are. */
static bool is_code_of_digits(Cell cell)
{
    for (size_t i = 0; i < cell.text.size; i++)
        if (!strchr("0123456789.", cell.text.data[i]))
            return false;
    return !cell_is_value(cell);
}

/* Numbers can be names: years, or a series such as months or sizes. So can dates, above numbers. */
static RowKind guess_row_kind(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];
    size_t names = 0;
    size_t years = 0;
    size_t values = 0;
    size_t rising = 0;
    size_t counting = 0;
    Decimal previous = { 0 };

    if (index + 1 == head->count)
        return SURELY_NAMES;
    for (size_t i = 0; i < row->count; i++) {
        Cell cell = row->cells[i];
        Cell below = first_below(head, index, i);
        Decimal number = { 0 };

        if (!cell_is_value(below) || !cell.text.size || text_is_plain_missing_mark(cell.text) ||
            is_code_of_digits(cell))
            continue;
        if (!cell_is_value(cell) || cell_is_number(cell) != cell_is_number(below) ||
            (cell_is_year(cell) && !cell_is_year(below))) {
            names += !cell_is_year(cell);
            years += cell_is_year(cell);
            continue;
        }
        if (cell_number(cell, MARK_POINT, &number) && number.scale == 0 && values) {
            rising += number.units > previous.units;
            counting += number.units == previous.units + 1;
        }
        years += cell_is_year(cell);
        values += !cell_is_year(cell);
        previous = number;
    }

    if (values == 0)
        return !names && !years && has_word_of_data(head, row) ? LIKELY_NAMES : SURELY_NAMES;
    if (names || years > values)
        return values > names + years && rising + 1 < values ? LIKELY_NAMES : SURELY_NAMES;
    if (counting && counting + 1 == values)
        return values > 3 && row->filled > values ? SURELY_NAMES : LIKELY_NAMES;
    return rising > 1 && rising + 1 == values ? LIKELY_DATA : SURELY_DATA;
}

/* Rows of values that lead right up to the header may be the table's first. */
static bool has_data_above(const RowList *head, size_t index)
{
    for (size_t above = 1; above <= 2; above++) {
        const Row *row = index >= above ? &head->items[index - above] : NULL;

        if (!row || row[1].after_gap || row->filled < 2 || row_has_only_names_and_years(row) ||
            head_is_label(row->cells[row_start(row)]))
            return false;
    }
    return true;
}

/* A title may have more commas than any row of its table. */
static size_t skip_wide_title(const RowList *head, size_t index)
{
    for (size_t i = index + 1; i < head->count; i++)
        if (head->items[i].fields >= head->items[index].count ||
            head->items[i].fields != head->items[index + 1].filled)
            return index;
    return index + (index + 1 < head->count && head_names_numbers(head, index + 1));
}

/*
 * Whether the row above may be a header that lacks its last name, over a row that has only words.
 * That is sure if no other row has such a cell, or this one has a mark for a missing value.
 */
static bool may_lack_a_name(const RowList *head, size_t index, bool *ret_is_sure)
{
    const Row *row = &head->items[index];
    size_t last = row->count - 1;
    bool is_used = false;

    if (index == 0 || row->after_gap || !head_is_names(row - 1) ||
        row[-1].filled + 1 != row->filled || row[-1].count != last ||
        head_has_values_below(head, index, last))
        return false;
    for (const Row *below = row + 1; below < head->items + head->count; below++)
        is_used |= below->count > last;
    *ret_is_sure = !is_used || head_has_missing_marks(row);
    return *ret_is_sure || row[-1].fields >= row->fields;
}

size_t table_start_find(const RowList *head, const ReadOptions *options, bool *ret_is_data,
                        Decisions *decisions)
{
    size_t index = skip_wide_title(head, skip_titles(head));
    RowKind kind = guess_row_kind(head, index);

    /* A program writes a header, though it may call a column 0. */
    if (options->inputs && kind >= LIKELY_DATA &&
        (row_start(&head->items[index]) > 0 ||
         bytes_equal(row_cell(&head->items[index], head->items[index].count - 1).text, "0")))
        kind = LIKELY_NAMES;
    else if (options->inputs && kind == SURELY_DATA)
        kind = LIKELY_DATA;

    bool is_flipped = options->flipped & CHOICE_HEADER;
    bool is_sure;
    uint64_t line = head->items[index].line;

    *ret_is_data = options->settings.no_header || kind >= LIKELY_DATA;
    if (options->settings.no_header)
        return has_data_above(head, index) ? 0 : index;
    if (has_data_above(head, index)) {
        decisions_add(decisions, WEIGHT_PROBLEM, CHOICE_HEADER, line,
                      alloc_printf("the lines above line %" PRIu64 " may be titles or data; set "
                                   "header_line, to 0 if there is no header",
                                   line));
        *ret_is_data |= is_flipped;
        return is_flipped ? 0 : index;
    }
    if (!*ret_is_data && may_lack_a_name(head, index, &is_sure)) {
        if (!is_sure)
            decisions_add(decisions, WEIGHT_PROBLEM, CHOICE_HEADER, line,
                          alloc_printf("line %" PRIu64
                                       " may be the header, or the line above it; set header_line",
                                       line));
        return is_sure || is_flipped ? index - 1 : index;
    }
    if (kind == LIKELY_NAMES || kind == LIKELY_DATA) {
        decisions_add(decisions, WEIGHT_PROBLEM, CHOICE_HEADER, line,
                      alloc_printf("line %" PRIu64 " may be the header or data; set header_line to "
                                   "%" PRIu64 " or to 0",
                                   line, line));
        *ret_is_data ^= is_flipped;
    } else if (*ret_is_data) {
        decisions_add(decisions, WEIGHT_ASSUMPTION, CHOICE_NONE, line,
                      alloc_string("its first row looks like data, so the columns are numbered; if "
                                   "it is the header, set header_line"));
    }
    return index;
}
