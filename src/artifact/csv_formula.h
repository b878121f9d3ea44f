/*
 * Finds a CSV cell that a spreadsheet would run: one that calls a function, as =HYPERLINK(...)
 * does, or a program, as =cmd|'...'!A1 does. Negative numbers, phone numbers, handles and bullet
 * points start with the same signs and must pass.
 *
 * It does not parse the table. It keeps a few flags for each delimiter that a reader might assume.
 */
#pragma once

#include "base/bytes.h"

typedef struct FormulaCell {
    bool in_quotes;
    bool was_quoted;
    char lead;     /* its first character */
    char previous; /* its last */
    char name[24]; /* its last word, in upper case, or as much as fits */
    unsigned char name_length;
    bool name_is_operand;
    bool after_operand;
    bool in_brackets;
    bool past_lead;
    bool piped;
} FormulaCell;

enum { FORMULA_DELIMITERS = 3 };

/* All zeroes is the start of a file. */
typedef struct FormulaScan {
    bool found;
    bool past_mark;
    FormulaCell cells[FORMULA_DELIMITERS];
} FormulaScan;

void formula_scan(FormulaScan *scan, Bytes chunk);
