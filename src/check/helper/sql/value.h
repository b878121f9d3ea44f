/* The cells of a query's result: each in one form, and which of them count as the same. */
#pragma once

#include "check/helper/sql/schema.h"

typedef enum QuerySide {
    QUERY_ACTUAL,
    QUERY_EXPECTED,
    QUERY_SIDES,
} QuerySide;

/* A cell is a tag, its text and a NUL. A missing one is empty text. */
enum {
    TAG_TEXT = 't',
    TAG_NUMBER = 'n',
};

/* What is known of one result column. */
typedef struct ResultColumn {
    char *name;
    bool is_of_artifact; /* it is plainly a column of one */
    Declared declared;   /* on the expected side */
    bool drops_padding;  /* 01 is 1 */
    bool has_padding;
    bool may_float[QUERY_SIDES]; /* by its query's text */
    bool floats[QUERY_SIDES];
    int least_scale; /* of the artifact's cells */
    int most_scale[QUERY_SIDES];
    uint64_t at_most_scale; /* how many actual cells have that many decimals */
    bool has_truths;        /* which count as 1 and 0 */
    bool is_exact;          /* its query asks for that, with a decimal_ function */
    bool is_fitted;         /* a variance or a regression, whose last digits depend on the method */
    bool has_noise;         /* an actual cell has all the digits of a double */
    bool has_halves;        /* that round() has left for either neighbour */
} ResultColumn;

/* Appends the cell, and notes in `column` what it shows of its column. */
void value_append(Buffer *row, sqlite3_value *value, const Exact *exact, QuerySide side,
                  ResultColumn *column);

/* Whether numbers there may match without being equal. */
bool value_is_loose(const ResultColumn *column);

/* How far from `actual` an expected number may lie, tolerance apart. */
double value_reach(const ResultColumn *column, const Exact *exact, Decimal actual);

bool value_matches(const ResultColumn *column, const Exact *exact, Decimal tolerance,
                   Decimal actual, Decimal expected);
