/* What the first rows of a table look like, before anything is known of its columns. */
#pragma once

#include "check/helper/reader/cell.h"

/* Such as "Account:", or a comment. */
bool head_is_label(Cell cell);

bool head_has_missing_marks(const Row *row);

/* Whether it has two names or more, and is no entry such as "Account:". */
bool head_is_names(const Row *row);

/* Whether that row is of names, with a number right beneath one. */
bool head_names_numbers(const RowList *head, size_t index);

bool head_has_values_after(const RowList *head, size_t index);

bool head_has_values_below(const RowList *head, size_t index, size_t column);
