/* One sheet, read as a table: its header, its typed columns, and which of its rows are data. */
#pragma once

#include "table/reader/column.h"
#include "table/reader/header.h"

typedef struct Table {
    Source *source;
    size_t sheet;
    Header header;
    Column *columns;
    size_t width;
    uint64_t rows;
    uint64_t totals_line; /* or 0 */
    char *totals_fault;   /* why that row is not the sum of the others, or NULL */
    uint64_t *left_out;   /* the indexes of rows that are no data, in order */
    size_t left_out_count;
    StrList warnings;
} Table;

/* Goes through the whole sheet, and keeps none of it. ENODATA if it is empty. Free it anyhow. */
int table_read(Table *table, Source *source, size_t sheet, const Reading *reading, Error *err);
void table_free(Table *table);

/* Goes through it again, for the data rows. A cell's place is its column's `position`. */
int table_scan(const Table *table, RowSink sink, void *context, Error *err);

/* Without regard to case or to spaces. NULL if there is none. */
const Column *table_find_column(const Table *table, const char *name);
