/*
 * Makes a query mean what it looks like, where SQLite would take it otherwise. A missing cell is
 * NULL among numbers and dates, and '' among words. The query is rewritten token by token:
 *
 *   x = '', x IS NULL   are true of either, and x != '' false
 *   count, min, <, =    pass over either, and ORDER BY puts it last
 *   x <= '2025-03-31'   takes in the whole of that day
 *   x = 1               is true of the text 01, and of TRUE
 *   x > 1               fails on text that is no number
 *   a / b               keeps its fraction
 */
#pragma once

#include "check/helper/reader/column.h"

/* Other things that a query may have meant, which are tried when its check fails. */
typedef enum Slip {
    SLIP_NONE = 0,
    SLIP_FRACTION = 1 << 0,    /* x / 2 keeps its fraction */
    SLIP_NO_FRACTION = 1 << 1, /* x / y does not */
    SLIP_MIDNIGHT = 1 << 2,    /* a date stands for its first moment */
    SLIP_UNEQUAL = 1 << 3,     /* != is true of a missing number or date */
    SLIP_PADDING = 1 << 4,     /* a result of 01 is 1 */
    SLIP_HALVES = 1 << 5,      /* round() may take a half either way */
    SLIP_EMPTY_SUM = 1 << 6,   /* the sum of nothing is 0 */
    SLIP_QUANTILE = 1 << 7,    /* percentile(x, 0.9) is the 90th */
} Slip;

typedef struct Dialect {
    uint32_t slips;
    uint32_t possible_slips; /* gathers those that would change something */
    const char *filler;      /* the number that stands in missing cells for now, or NULL */
    bool is_reversed;        /* the last query reads a column whose order is */
} Dialect;

typedef struct ColumnRead {
    const struct Relation *relation;
    const Column *column;
} ColumnRead;

typedef struct ColumnList {
    ColumnRead *items;
    size_t count;
} ColumnList;

/* Notes that the slip would change something here, and returns whether it is being tried. */
bool dialect_takes_slip(Dialect *dialect, Slip slip);

/* The query must parse, and `columns` are those that it reads. Returns a new string. */
char *dialect_rewrite(Dialect *dialect, const char *sql, ColumnList columns);

/* Whether it may sort by that column or compute with it, and not only pass it on or group by it. */
bool dialect_computes_with(const char *sql, const char *column);
