#include "check/helper/reader/first_rows.h"

#include <string.h>

bool head_has_missing_marks(const Row *row)
{
    for (size_t i = 0; i < row->count; i++)
        if (text_is_missing_mark(row->cells[i].text))
            return true;
    return false;
}

bool head_has_values_after(const RowList *head, size_t index)
{
    for (size_t i = index + 1; i < head->count; i++)
        if (row_has_values(&head->items[i]))
            return true;
    return false;
}

bool head_is_label(Cell cell)
{
    return bytes_equal(bytes_tail(cell.text, 1), ":") ||
           bytes_equal(bytes_tail(cell.text, strlen("：")), "：") ||
           bytes_starts_with(cell.text, "# ");
}

bool head_is_names(const Row *row)
{
    return row->filled > 1 && !head_is_label(row->cells[row_start(row)]) &&
           row_has_only_names_and_years(row) &&
           (cell_is_word(row->cells[row_start(row)]) || row_start(row) > 0);
}

bool head_names_numbers(const RowList *head, size_t index)
{
    const Row *row = &head->items[index];

    for (size_t i = 0; index + 1 < head->count && !row[1].after_gap && i < row->count; i++)
        if (row->cells[i].text.size && cell_is_number(row_cell(row + 1, i)) &&
            !cell_is_year(row_cell(row + 1, i)))
            return head_is_names(row) && !head_is_label(row[1].cells[row_start(row + 1)]);
    return false;
}

bool head_has_values_below(const RowList *head, size_t index, size_t column)
{
    for (size_t i = index + 1; i < head->count; i++)
        if (cell_is_value(row_cell(&head->items[i], column)))
            return true;
    return false;
}
