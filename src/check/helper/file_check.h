/* Holds a file against its entry in the expectations: readable, with its columns and its rows. */
#pragma once

#include "check/helper/sql/table_file.h"

/* With `is_queried`, a column that is ambiguous is left to the queries, which may not need it. */
void contents_check(const TableFiles *table_files, const TableFile *table_file, bool is_queried,
                    Checks *checks);
