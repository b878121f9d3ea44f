/* Holds the rows of a query's two sides against each other, in any order and in bounded memory. */
#pragma once

#include "table/helper/schema.h"

typedef enum Half {
    HALF_ACTUAL,
    HALF_EXPECTED,
    HALF_COUNT,
} Half;

/* What is known of one result column. */
typedef struct Place {
    char *name;      /* of the artifact's column, if it is plainly one */
    int least_scale; /* of the artifact's cells */
    bool floats[HALF_COUNT];
    bool has_numbers;
    bool has_fractions;
} Place;

typedef struct Comparison {
    Schema *schema;
    const Query *query;
    Place *places;
    size_t width;
    uint64_t rows[HALF_COUNT];
    bool has_content[HALF_COUNT]; /* sum() over nothing gives a row, but only of NULLs */

    /* The verdict. */
    uint64_t unmatched[HALF_COUNT];
    Buffer shown[HALF_COUNT];
    StrList differing; /* names of columns */
} Comparison;

/* The statements have the same width. Free it after a failure too. */
int compare_begin(Comparison *comparison, Schema *schema, const Query *query,
                  sqlite3_stmt *const *statements, Error *err);

/* Runs one side to its end. */
int compare_take(Comparison *comparison, Half half, sqlite3_stmt *statement, Error *err);

int compare_finish(Comparison *comparison, Error *err);
void compare_free(Comparison *comparison);
