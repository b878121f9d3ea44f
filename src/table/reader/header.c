#include "table/reader/header.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "table/reader/column.h"

enum { LONGEST_PREAMBLE_ROWS = 12 };

static bool has_values(const Row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].text.size && cell_is_value(row->cells[i]))
            return true;
    return false;
}

static bool has_absences(const Row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (cell_is_absence(row->cells[i]))
            return true;
    return false;
}

static bool values_follow(const RowList *head, size_t index)
{
    for (size_t i = index + 1; i < head->count; i++)
        if (has_values(&head->items[i]))
            return true;
    return false;
}

/* As pandas writes a table with its index: only the corner is blank. */
static bool lacks_only_corner(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];
    const Row *next = row + 1;

    return index + 1 < head->count && !next->after_gap && row_start(row) == row_start(next) + 1 &&
           row->filled == row->count - row_start(row) && row->count >= next->count;
}

static bool is_label(Cell cell)
{
    return bytes_equal(bytes_tail(cell.text, 1), ":") ||
           bytes_equal(bytes_tail(cell.text, strlen("：")), "：") ||
           bytes_starts_with(cell.text, "# ");
}

/* A gap, and then a row with values right beneath it. */
static bool starts_a_block(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];

    return row->after_gap && index + 1 < head->count && !row[1].after_gap && has_values(row + 1);
}

/* Whether a fuller row of names follows, with nothing as full in between. */
static bool yields_to_later_names(const RowList *head, size_t index)
{
    size_t fullest = head->items[index].filled;

    for (size_t i = index + 1; i < head->count && i < index + LONGEST_PREAMBLE_ROWS; i++) {
        const Row *row = &head->items[i];
        bool starts_afresh = has_values(&head->items[index])
                                 ? row->after_gap
                                 : i == index + 1 && starts_a_block(head, i) && !has_absences(row);

        if ((row->filled > fullest || (starts_afresh && row->filled == fullest)) &&
            !has_values(row))
            return values_follow(head, i);
        if (row->filled > head->items[index].filled)
            return false;
        fullest = MAX(fullest, row->filled);
    }
    return false;
}

static bool is_year(Decimal number)
{
    return number.scale == 0 && number.units >= 1900 && number.units <= 2199;
}

static bool has_only_names_and_years(const Row *row)
{
    Decimal number;

    for (const Cell *cell = row->cells; cell < row->cells + row->count; cell++)
        if (cell->text.size && cell_is_value(*cell) &&
            !(cell_number(*cell, MARK_POINT, &number) && is_year(number)))
            return false;
    return true;
}

/* However many names it lacks, a row of them is no title if the data starts right beneath. */
static bool heads_values(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];

    return row->filled > 1 && !has_values(row) && index + 1 < head->count && !row[1].after_gap &&
           row->count >= row[1].count && !has_only_names_and_years(row + 1);
}

static size_t skip_titles(const RowList *head)
{
    size_t fullest = 0;

    for (size_t i = 0; i < head->count; i++)
        fullest = MAX(fullest, head->items[i].filled);

    for (size_t i = 0; i < head->count; i++) {
        const Row *row = &head->items[i];
        bool labelled = is_label(row->cells[row_start(row)]) && row->filled <= 2;

        if (lacks_only_corner(head, i) ||
            ((row->filled * 2 > fullest || (heads_values(head, i) && row[1].filled == fullest)) &&
             !(labelled && (row->filled < fullest || has_values(row))) &&
             !yields_to_later_names(head, i)))
            return i;
    }
    return 0;
}

/* Numbers can be names: years, or a count such as months 1, 2, 3. So can dates, above numbers. */
static bool is_data(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];
    Decimal previous = { -2, 0 };
    bool telling = false;
    size_t counted = 0;

    for (size_t i = 0; index + 1 < head->count && i < row->count; i++) {
        Cell cell = row->cells[i];
        Cell below = row_cell(row + 1, i);
        Decimal number;
        Decimal other;

        if (cell.text.size == 0 || below.text.size == 0 || !cell_is_value(below))
            continue;
        if (!cell_is_value(cell))
            return false;

        bool is_number =
            cell_number(cell, MARK_POINT, &number) || cell_number(cell, MARK_COMMA, &number);
        if (!is_number &&
            (cell_number(below, MARK_POINT, &other) || cell_number(below, MARK_COMMA, &other)))
            return false;
        counted += is_number && number.scale == 0 && number.units == previous.units + 1;
        telling |= !is_number || !is_year(number);
        previous = is_number ? number : previous;
    }
    return telling && counted == 0;
}

static size_t count_same(const Row *row, Bytes name)
{
    size_t count = 0;

    for (size_t i = 0; i < row->count; i++)
        count += row->cells[i].text.size == name.size &&
                 memcmp(row->cells[i].text.data, name.data, name.size) == 0;
    return count;
}

/* As a cell that is merged across both rows does. */
static bool shares_a_name(const Row *upper, const Row *lower)
{
    for (size_t i = 0; i < upper->count; i++) {
        Cell cell = upper->cells[i];
        Bytes below = row_cell(lower, i).text;

        if (below.size && below.size == cell.text.size && !cell_is_value(cell) &&
            memcmp(below.data, cell.text.data, below.size) == 0)
            return true;
    }
    return false;
}

/* The upper row names groups, so it has gaps, and the lower has a name in each of them. */
static bool are_one_header(const RowList *head, size_t upper_index)
{
    const Row *upper = &head->items[upper_index];
    const Row *lower = upper + 1;
    size_t gaps = 0;

    if (upper_index + 1 >= head->count || lower->after_gap || !values_follow(head, upper_index + 1))
        return false;
    if (upper->filled > 1 && shares_a_name(upper, lower))
        return has_only_names_and_years(lower);
    if (has_values(lower))
        return false;
    for (size_t i = row_start(upper); i < lower->count; i++) {
        if (row_cell(upper, i).text.size == 0 && lower->cells[i].text.size == 0)
            return false;
        gaps += row_cell(upper, i).text.size == 0;
    }
    return gaps > 0 && (upper->filled > 1 || row_start(upper) > row_start(lower));
}

/* Spaces and breaks within a name become one space. */
static void append_name(Buffer *name, Bytes text)
{
    buffer_append(name, bytes_of(name->size && text.size ? " " : ""));
    for (size_t i = 0; i < text.size; i++)
        if (!isspace((unsigned char)text.data[i]))
            buffer_append(name, (Bytes){ text.data + i, 1 });
        else if (i > 0 && !isspace((unsigned char)text.data[i - 1]))
            buffer_append(name, bytes_of(" "));
}

/* A lower name serves alone, unless several groups have it. */
static StrList name_columns(const Row *upper, const Row *lower, size_t width)
{
    Bytes group = bytes_of("");
    StrList names = { 0 };

    for (size_t i = 0; i < width; i++) {
        Bytes above = upper ? row_cell(upper, i).text : bytes_of("");
        Bytes own = lower ? row_cell(lower, i).text : bytes_of("");
        Buffer name = { 0 };

        group = above.size ? above : group;
        if (own.size == 0)
            append_name(&name, above);
        else if (lower && count_same(lower, own) > 1)
            append_name(&name, group);
        append_name(&name, own);
        strlist_adopt(&names, buffer_take(&name));
    }
    return names;
}

Header header_find(const RowList *head, const Reading *reading, bool names_first)
{
    bool is_given = names_first || reading->header_line;
    size_t index = is_given ? 0 : skip_titles(head);
    const Row *upper = NULL;
    const Row *lower = &head->items[index];
    size_t width = 0;

    for (const Row *row = lower; row < head->items + head->count; row++)
        width = MAX(width, row->count);
    if (!names_first && (reading->no_header || (!is_given && is_data(head, index))))
        return (Header){ 0, 0, lower->index, lower->fields, name_columns(NULL, NULL, width) };

    if (!names_first && are_one_header(head, index))
        upper = lower++;
    else if (index > 0 && are_one_header(head, index - 1))
        upper = lower - 1;
    return (Header){
        .line = upper ? upper->line : lower->line,
        .rows = upper ? 2 : 1,
        .first_data_index = lower->index + 1,
        .fields = MAX(lower->fields, upper ? upper->fields : 0),
        .names = name_columns(upper, lower, MAX(width, upper ? upper->count : 0)),
    };
}

void header_free(Header *header)
{
    strlist_free(&header->names);
}
