/* Sums a file up, for `cloche inspect` and for what a model is told. */
#pragma once

#include "check/helper/table_file.h"

FileSummary describe_file(const TableFile *file, uint64_t sample_rows);

/* Each sheet as one table of text with no header, which has its titles, totals and empty rows. */
FileSummary describe_raw_file(const TableFile *file, uint64_t sample_rows);

/* All that the reader has to say of a table. */
StrList describe_warnings(const Table *table);
