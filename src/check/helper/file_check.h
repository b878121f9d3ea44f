/* Checks a file against its entry in the expectations: readable, with its columns and its rows. */
#pragma once

#include "check/helper/table_file.h"

/* With `is_queried`, a column that is ambiguous is left to the queries, which may not need it. */
void file_check(const TableFiles *files, const TableFile *file, bool is_queried, Checks *checks);
