/*
 * Whether an answer states what was expected of it. docs/eval.md has the main rules.
 *
 * The figures are the numbers in the answer's text, and the value of the claim behind each. Dates
 * and ids hold none. A number that the question has too counts only as a claim, or as label[value],
 * which is exact. A value must stand with its label only if the answer has that label. A word for a
 * fall is a minus within its sentence, and "not normal" does not state "normal".
 */
#pragma once

#include "base/bytes.h"

/* One thing that an answer must state. In both fields, "|" separates the ways to say it. */
typedef struct Fact {
    char *label; /* or NULL */
    char *value;
} Fact;

typedef struct Facts {
    Fact *items;
    size_t count;
} Facts;

/* A figure as the answer shows it, and the value behind it. */
typedef struct CitedFigure {
    const char *text;
    double value;
} CitedFigure;

typedef struct ScoredAnswer {
    const char *question;
    const char *text;
    CitedFigure *claims;
    size_t claim_count;
} ScoredAnswer;

/* The first fact that the answer does not state, or NULL if it is right. */
const Fact *score_find_missing(const Facts *facts, const ScoredAnswer *answer);

void facts_free(Facts *facts);
