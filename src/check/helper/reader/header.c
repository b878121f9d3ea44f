#include "check/helper/reader/header.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "check/helper/reader/table_start.h"

enum { MAX_HEADER_ROWS = 4 };

static size_t count_same(const Row *row, Bytes name)
{
    size_t count = 0;

    for (size_t i = 0; i < row->count; i++)
        count += bytes_same(row->cells[i].text, name);
    return count;
}

/* As a cell that is merged across both rows does, or a group's name that is written out. */
static bool repeats_a_name(const Row *upper, const Row *lower)
{
    for (size_t i = 0; i < upper->count; i++) {
        Bytes name = upper->cells[i].text;
        Bytes below = row_cell(lower, i).text;

        if (below.size && ((bytes_same(name, below) && cell_is_word(upper->cells[i])) ||
                           (name.size && bytes_same(name, row_cell(upper, i + 1).text) &&
                            (count_same(lower, below) > 1 || row_start(lower) > 0) &&
                            count_same(lower, below) < lower->filled)))
            return true;
    }
    return false;
}

/* pandas names the index on a line of its own, beneath several of names. */
static bool names_index(const Row *row)
{
    return row->count == 1 && !row->after_gap && cell_is_word(row->cells[0]) &&
           !bytes_same(row->cells[0].text, row_cell(row - 1, 0).text) &&
           row_cell(row - 1, 1).text.size && !row_cell(row - 1, 0).text.size;
}

/*
 * The upper row names groups, so it has gaps, and the lower has a name in each of them. A row of
 * words under a header that lacks a name looks the same, but for what is beneath that gap.
 */
static bool are_one_header(const RowList *head, size_t upper_index)
{
    const Row *upper = &head->items[upper_index];
    const Row *lower = upper + 1;
    bool is_grouped = row_start(upper) != row_start(lower);
    size_t gaps = 0;

    if (lower->after_gap || !head_has_values_after(head, upper_index + 1))
        return false;
    for (size_t i = 0; i < upper->count; i++)
        if (cell_is_number(upper->cells[i]) && !cell_is_year(upper->cells[i]))
            return false;
    if (upper->filled > 1 && repeats_a_name(upper, lower))
        return row_has_only_names_and_years(lower);
    if (row_start(lower) > row_start(upper) ? !row_has_only_names_and_years(lower)
                                            : row_has_values(lower))
        return false;
    for (size_t i = row_start(upper); i < lower->count; i++) {
        if (row_cell(upper, i).text.size)
            continue;
        if (lower->cells[i].text.size == 0 && head_has_values_below(head, upper_index + 1, i))
            return false;
        gaps += lower->cells[i].text.size > 0;
        is_grouped |= head_has_values_below(head, upper_index + 1, i);
    }
    return gaps > 0 && is_grouped &&
           (upper->filled > 1 || row_start(upper) > row_start(lower) || names_index(lower + 1));
}

/* Above a row of groups, of which it has fewer. */
static bool groups_groups(const Row *upper)
{
    const Row *lower = upper + 1;
    size_t groups = 0;
    size_t gaps = 0;

    for (size_t i = 1; i < lower->count; i++) {
        groups += lower->cells[i].text.size && row_cell(upper, i).text.size;
        gaps += groups && lower->cells[i].text.size && !row_cell(upper, i).text.size;
    }
    return groups &&
           (gaps || (upper->filled > 1 && !row_cell(upper, upper->count - 2).text.size)) &&
           !lower->after_gap && row_has_only_names_and_years(upper) &&
           row_has_only_names_and_years(lower);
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

/* The lowest name serves alone. While several columns have it, a group's name comes before it. */
static StrList name_columns(const Row *rows, size_t row_count, size_t width)
{
    AUTO_FREE bool *is_shared = alloc_zeroed(width + 1);
    StrList names = { 0 };

    for (size_t i = 0; i < width; i++)
        strlist_add(&names, "");
    for (size_t level = row_count; level-- > 0;) {
        Bytes group = bytes_of("");

        for (size_t i = 0; level + 1 < row_count && i < width; i++) {
            is_shared[i] = false;
            for (size_t j = 0; j < width && *names.items[i] && !is_shared[i]; j++)
                is_shared[i] = j != i && strcmp(names.items[i], names.items[j]) == 0;
        }
        for (size_t i = 0; i < width; i++) {
            Bytes own = row_cell(&rows[level], i).text;
            Buffer name = { 0 };

            if (own.size || (level && row_cell(&rows[level - 1], i).text.size))
                group = own;
            if (is_shared[i] || !*names.items[i])
                append_name(&name, is_shared[i] ? group : own);
            append_name(&name, bytes_of(names.items[i]));
            free(names.items[i]);
            names.items[i] = buffer_take(&name);
        }
    }
    return names;
}

/*
 * R gives each row a name, and no name to that column. A last column with no name looks the same,
 * and so does a decimal comma that is not quoted.
 */
static void find_row_names(Header *header, const Row *first, const Row *end,
                           const ReadOptions *options, Decisions *decisions)
{
    bool is_counted = true;
    bool is_unique = true;
    bool is_likely = true;
    bool is_cents = true;
    size_t longest = 0;

    for (const Row *row = first; row < end; row++) {
        Cell last = row_cell(row, header->fields);
        Decimal number;

        if (row->fields != header->fields + 1)
            return;
        longest = MAX(longest, row->count);
        is_counted &= cell_number(row->cells[0], MARK_POINT, &number) && number.scale == 0 &&
                      number.units == row - first + 1;
        is_likely &= !cell_is_word(last) && !cell_is_value(row->cells[0]);
        is_cents &= (last.text.size == 2 || last.text.size == 3) &&
                    !memchr(last.text.data, '.', last.text.size) && cell_is_number(last) &&
                    cell_is_number(row_cell(row, header->fields - 1));
        for (const Row *other = first; other < row; other++)
            is_unique &= !bytes_same(row->cells[0].text, other->cells[0].text);
    }
    if (longest <= header->fields)
        return;

    bool is_sure = !is_cents && (is_counted ? end - first > 1 : is_unique && is_likely);
    bool has_names = options->settings.has_row_names
                         ? options->settings.row_names
                         : is_unique ^ (!is_sure && options->flipped & CHOICE_ROW_NAMES);
    if (!options->settings.has_row_names)
        decisions_add(decisions, is_sure ? WEIGHT_ASSUMPTION : WEIGHT_PROBLEM,
                      is_sure ? CHOICE_NONE : CHOICE_ROW_NAMES, first->line,
                      alloc_printf("line %" PRIu64
                                   " and the rest have one cell more than the header, "
                                   "%s; set row_names to true if it is the first that has no name, "
                                   "to false if it is the last, "
                                   "or quote any cell that holds the delimiter",
                                   first->line,
                                   is_sure ? "and the first is taken for the row's name"
                                           : "which is ambiguous"));
    header->fields++;
    for (size_t i = header->names.count - 1; has_names && i > 0; i--) {
        char *later = header->names.items[i];
        header->names.items[i] = header->names.items[i - 1];
        header->names.items[i - 1] = later;
    }
}

static void record_titles(const RowList *head, size_t count, Decisions *decisions)
{
    uint64_t first = head->items[0].line;
    AUTO_FREE char *lines =
        count == 1 ? alloc_printf("line %" PRIu64 " is taken for a title", first)
                   : alloc_printf("lines %" PRIu64 " to %" PRIu64 " are taken for titles", first,
                                  head->items[count - 1].line);

    decisions_add(decisions, WEIGHT_ASSUMPTION, CHOICE_NONE, first,
                  alloc_printf("%s; if the header is there, set header_line", lines));
}

Header header_find(RowList head, const Source *source, const ReadOptions *options,
                   Decisions *decisions)
{
    bool is_given = source->names_first || options->settings.header_line;
    bool is_data = false;
    Header header = { 0 };
    size_t width = 0;

    head.count = source->names_first ? head.count : table_start_count_first(&head);

    size_t top = is_given ? 0 : table_start_find(&head, options, &is_data, decisions);
    size_t end = top + !is_data;
    bool may_have_more = !is_data && !source->names_first;
    while (may_have_more && end < head.count && end - top < MAX_HEADER_ROWS &&
           (are_one_header(&head, end - 1) ||
            ((end - top > 1 || (top && are_one_header(&head, top - 1))) &&
             (names_index(&head.items[end]) || head_names_numbers(&head, end))) ||
            (end + 1 < head.count && groups_groups(&head.items[end - 1]) &&
             are_one_header(&head, end))))
        end++;
    while (
        may_have_more && top && end - top < MAX_HEADER_ROWS &&
        (are_one_header(&head, top - 1) || (end - top > 1 && groups_groups(&head.items[top - 1]))))
        top--;
    if (top)
        record_titles(&head, top, decisions);

    for (size_t i = top; i < head.count; i++) {
        width = MAX(width, head.items[i].count);
        header.fields =
            i < end || is_data ? MAX(header.fields, head.items[i].fields) : header.fields;
    }
    header.line = is_data ? 0 : head.items[top].line;
    header.rows = end - top;
    header.first_data_index = is_data ? head.items[top].index : head.items[end - 1].index + 1;
    header.names = name_columns(head.items + top, header.rows, width);
    if (source->delimiter && header.rows == 1)
        find_row_names(&header, head.items + end, head.items + head.count, options, decisions);
    return header;
}
