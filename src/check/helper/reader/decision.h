/*
 * What the reader has decided where a file did not say. A doubt is a decision that might as well
 * have gone the other way. The file can be read again with that choice flipped, to see whether a
 * result depends on it.
 */
#pragma once

#include <stdint.h>

#include "model/read_settings.h"

typedef enum Choice {
    CHOICE_NONE = 0,
    CHOICE_DECIMAL_MARK = 1 << 0,
    CHOICE_DATE_ORDER = 1 << 1,
    CHOICE_YEAR_FIRST = 1 << 2,
    CHOICE_CENTURY = 1 << 3,
    CHOICE_CODES = 1 << 4,      /* 1.10 beside 1.1 is text */
    CHOICE_TEXT_ORDER = 1 << 5, /* 9 kg sorts after 10 kg */
    CHOICE_WORDS = 1 << 6,      /* a word among numbers is not missing */
    CHOICE_MARKS = 1 << 7,      /* nor is NA among words */
    CHOICE_TOTALS = 1 << 8,
    CHOICE_NOTES = 1 << 9,
    CHOICE_FIRST_ROW = 1 << 10,
    CHOICE_HEADER = 1 << 11,
    CHOICE_ROW_NAMES = 1 << 12,
    CHOICE_DELIMITER = 1 << 13,

    /* These are never in doubt. They are flipped to find out why a check has failed. */
    CHOICE_LEAVE_OUT = 1 << 14,   /* totals and notes are no data */
    CHOICE_TIMES = 1 << 15,       /* a date keeps its time */
    CHOICE_ZONES = 1 << 16,       /* and its zone */
    CHOICE_PERCENT = 1 << 17,     /* 5% is 0.05 */
    CHOICE_PLAIN_MARKS = 1 << 18, /* N/A among words is missing */
} Choice;

typedef uint32_t Choices;

typedef enum Weight {
    WEIGHT_WARNING,
    WEIGHT_ASSUMPTION,
    WEIGHT_DOUBT,
    WEIGHT_PROBLEM, /* a doubt that is worth mending before any query is written */
} Weight;

typedef struct Decision {
    Weight weight;
    Choice choice; /* of a doubt */
    uint64_t line;
    char *text;
    char *label; /* a query that quotes it knows that such rows are there; or NULL */
} Decision;

typedef struct Decisions {
    Decision *items;
    size_t count;
} Decisions;

/* Takes the text. */
Decision *decisions_add(Decisions *decisions, Weight weight, Choice choice, uint64_t line,
                        char *text);
Choices decisions_choices(const Decisions *decisions);
void decisions_free(Decisions *decisions);

/* How a table's columns are written, for one that can't tell by itself. */
typedef struct Conventions {
    bool marks[2]; /* by Mark */
    bool orders[ORDER_YMD + 1];

    /* Only inputs have these. */
    char comma_delimiter; /* of one that has decimal commas, or 0 */
    bool has_codes;
    uint64_t pivot_year;
} Conventions;

typedef struct ReadOptions {
    ReadSettings settings; /* borrowed */
    Choices flipped;
    const Conventions *inputs; /* for an artifact, what its inputs showed; otherwise NULL */
} ReadOptions;
