/* Where a table starts, beneath whatever titles there are, and whether with a header. */
#pragma once

#include "check/helper/reader/decision.h"
#include "check/helper/reader/first_rows.h"

/* How many rows come before a second table, which is not to make the first look like titles. */
size_t table_start_count_first(const RowList *head);

/* Where the table starts, and whether it does with data. */
size_t table_start_find(const RowList *head, const ReadOptions *options, bool *ret_is_data,
                        Decisions *decisions);
