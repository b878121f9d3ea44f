/* Holds the rows of a query's two sides against each other, in any order. */
#pragma once

#include "check/helper/sql/value.h"

typedef struct Comparison {
    Schema *schema;
    const Query *query;
    ResultColumn *places;
    size_t width;
    uint64_t rows[HALF_COUNT];
    bool has_content[HALF_COUNT]; /* sum() over nothing gives a row, but only of NULLs */

    /* The verdict. */
    uint64_t unmatched[HALF_COUNT];
    Buffer kept[HALF_COUNT]; /* the first of those rows */
} Comparison;

/* The statements have the same width. Free it after a failure too. */
int compare_begin(Comparison *comparison, Schema *schema, const Query *query,
                  sqlite3_stmt *const *statements, Error *err);

/* Runs one side to its end. */
int compare_take(Comparison *comparison, QuerySide half, sqlite3_stmt *statement, Error *err);

int compare_finish(Comparison *comparison, Error *err);

/* The first rows that found no match, and the artifact's columns in which they differ. */
Difference compare_difference(const Comparison *comparison);
StrList compare_differing_columns(const Comparison *comparison);

void compare_free(Comparison *comparison);

/*
 * A hash of a statement's rows, in whatever order they come. What may stand for a missing value
 * counts as one, so that it matters only where it changes something else.
 */
int compare_fingerprint(Schema *schema, sqlite3_stmt *statement, uint64_t *ret_hash, Error *err);
