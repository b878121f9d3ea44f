/*
 * Rows that speak of a table rather than belong to it: totals, subtotals and notes.
 *
 * A row labelled as a total or subtotal, also as "North Total" or "North (Total)", is left out if
 * it is the sum of the rows above, of those since the last subtotal, or of all below; if it has no
 * figure; or if, in an input, it repeats an earlier total. Rounded rows may miss by half a unit
 * each, up to 0.1%. A last row that is the sum of the others needs no label; under another label,
 * that takes three rows and figures of five significant digits. A note starts as notes do
 * ("Source:", "*"), is prose set apart, or follows a total.
 *
 * In a database or a Parquet file, such a row of an input is a doubt. A row called Total is data if
 * it has other words and does not add up, if the total counts it, or if the first column has a name
 * such as "metric" or "key". A query that quotes a doubtful row's label knows of the row, and is
 * not asked about it.
 *
 * A row with only a name, at the start of a section whose subtotal adds up, is a heading if the
 * table has two or more such. Its blanks are no missing amounts.
 */
#pragma once

#include "check/helper/reader/column.h"
#include "check/helper/reader/row_label.h"

/* A row, and what is known of the table above it. */
typedef struct RowContext {
    const Row *row;
    const Column *columns;
    size_t width;
    uint64_t rows; /* of data */
    uint64_t rows_since_total;
    bool is_at_foot;
    bool follows_total;
    bool lacks_delimiters; /* as no row above it does */
    bool is_sum_of_others; /* as a first reading of the whole table has shown */
    bool is_artifact;
    bool is_of_database;
} RowContext;

typedef enum Role {
    ROLE_DATA,
    ROLE_TOTAL,
    ROLE_SUBTOTAL,
    ROLE_NOTE,
} Role;

typedef struct RowVerdict {
    Role role;
    const char *reason; /* what follows "line 7", or NULL if there is nothing to say */
    Choice doubt;
    bool adds_up;
    bool is_kept_total; /* data only by a setting */
    bool is_likely;     /* in spite of the doubt */
} RowVerdict;

RowVerdict totals_judge(const RowContext *context);
