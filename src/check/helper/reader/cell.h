/* What one cell may be, whatever its column. */
#pragma once

#include "base/decimal.h"
#include "check/helper/reader/row.h"

/* The two ways to read a number. */
typedef enum Mark {
    MARK_POINT,
    MARK_COMMA,
    MARK_COUNT,
} Mark;

/* Whether it can be read as a number under `mark`, or under either; or as that, a date or TRUE. */
bool cell_number(Cell cell, Mark mark, Decimal *ret_value);
bool cell_is_number(Cell cell);
bool cell_is_value(Cell cell);
bool cell_is_year(Cell cell);

/* Filled, and neither a value nor a mark for a missing one. */
bool cell_is_word(Cell cell);

/* In any case. */
bool text_is_one_of(Bytes text, const char *const *words);

/* Marks for a missing value. N/A and NaN are plain ones, but NA is Namibia too. */
bool text_is_missing_mark(Bytes text);
bool text_is_plain_missing_mark(Bytes text);

/* No header has N/A, so to these it is a value. */
bool row_has_values(const Row *row);
bool row_has_only_names_and_years(const Row *row);
