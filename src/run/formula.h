/*
 * Finds a CSV cell that a spreadsheet would run: one that calls a function, as =HYPERLINK(...)
 * does, or a program, as =cmd|'...'!A1 does. Negative numbers, phone numbers, handles and bullet
 * points start with the same signs and must pass.
 *
 * It does not parse the table: it keeps a few flags, and takes any usual delimiter for one.
 */
#pragma once

#include "base/bytes.h"

/* All zeroes is the start of a file. */
typedef struct FormulaScan {
    bool found;
    bool past_mark;
    bool in_quotes;
    bool was_quoted;
    struct FormulaCell {
        char lead;     /* its first character */
        char previous; /* its last */
        bool spaced;
        bool in_name; /* the last word starts with a letter */
        bool name_has_lower_case;
        bool opened_call;
        bool piped;
    } cell;
} FormulaScan;

void formula_scan(FormulaScan *scan, Bytes chunk);
