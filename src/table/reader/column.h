/*
 * One column. It first hears every cell, and only then decides what they are: a single 1,5 on the
 * last line says what 1,234 meant on the first.
 */
#pragma once

#include "table/decimal.h"
#include "table/reader/date.h"
#include "table/reader/row.h"
#include "table/summary.h"

enum { FEW_VALUES = 24 };

/* The two ways to read a number. */
typedef enum Mark {
    MARK_POINT,
    MARK_COMMA,
    MARK_COUNT,
} Mark;

/* How many cells were of some kind, and the first of them. */
typedef struct Witness {
    uint64_t count;
    uint64_t line;
    char text[48];
} Witness;

typedef struct Tally {
    Buffer text;
    uint64_t count;
} Tally;

/* What its numbers come to, under one reading. */
typedef struct Figures {
    Witness sure; /* cells that can only be read this way */
    Decimal sum;
    Decimal sum_at_subtotal;
    int least_scale;
    bool has_fractions;
    bool beyond_int64;
} Figures;

/* What a whole file's columns say, for one that can't tell by itself. */
typedef struct Habits {
    bool marks[MARK_COUNT];
    bool orders[ORDER_YMD + 1];
    char delimiter;
} Habits;

typedef struct Column {
    char *name;
    bool is_unnamed;
    size_t position; /* in a Row */

    Witness blanks;
    Witness numbers;
    Witness dates;
    Witness words;
    Witness absences; /* N/A and its kin */
    Witness uncomputed;
    Witness ids;
    Witness either_mark;
    Witness decorated;
    Witness shortened; /* 1.23457E+18 */
    Witness other_currency;
    Witness orders[ORDER_YMD + 1]; /* by the only order that fits; unknown if either does */
    Witness year_last;             /* dates that can't be read with the year first */
    Witness respelled;
    Figures figures[MARK_COUNT];
    const char *currency;
    uint64_t long_numbers;
    uint64_t packed_dates; /* 20250304 */
    bool implies_point;
    bool has_times;
    bool has_slashes;
    bool has_dots;
    Tally values[FEW_VALUES];
    size_t value_count; /* more than FEW_VALUES if there are many */

    ColumnType type;
    bool is_id;
    Mark mark;
    DateOrder order;
    char *problem; /* why it is left as text */
    char *doubt;   /* how it may be misread all the same */
} Column;

/* A cell, as its column reads it. */
typedef struct Datum {
    bool is_number;
    Decimal number;
    Bytes text; /* otherwise */
} Datum;

void column_hear(Column *column, Cell cell, uint64_t line);
void column_add_habits(const Column *column, Habits *habits);
void column_decide(Column *column, const Reading *reading, const Habits *habits);

/* The text may lie in `room`. */
Datum column_read(const Column *column, Cell cell, DateText *room);

/* The cells of a column of numbers or dates that are neither such nor blank. */
Witness column_strays(const Column *column);

void column_free(Column *column);

/* Whether it can be read as a number under `mark`; or as a number or a date at all. */
bool cell_number(Cell cell, Mark mark, Decimal *ret_value);
bool cell_is_value(Cell cell);

/* N/A and its kin. */
bool cell_is_absence(Cell cell);
