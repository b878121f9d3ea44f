/* Rows that speak of a table rather than belong to it: totals, subtotals and notes. */
#pragma once

#include "table/reader/column.h"

typedef enum Remark {
    REMARK_NONE,
    REMARK_TOTAL,
    REMARK_SUBTOTAL,
    REMARK_MAYBE_TOTAL, /* "North Total", or numbers with no label: one only if it adds up */
    REMARK_NOTE,        /* one only at the foot */
} Remark;

/* By the row's looks alone. `at_foot` says that a remark comes right before it. */
Remark totals_classify(const Row *row, size_t width, bool at_foot);

typedef enum Agreement {
    AGREES_NOWHERE,
    AGREES_IN_PART,
    AGREES_WHOLLY,
} Agreement;

/* How many of its numbers are the sum of their column so far, or since the last subtotal. */
Agreement totals_compare(const Row *row, const Column *columns, size_t width);

/* Why it is not the sum of the columns, in a new string; or NULL. They must be decided. */
char *totals_find_fault(const Row *row, const Column *columns, size_t width);

/* The same for any other row that is left out, by the sums so far. */
char *totals_find_stray_figure(const Row *row, const Column *columns, size_t width);

/* Whether the table lists one figure a row, so that "total" is only the name of one. */
bool totals_are_entries(const Column *columns, size_t width);
