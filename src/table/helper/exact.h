/*
 * Exact numbers within SQLite, which has only integers and doubles, and must see them as numbers
 * in order to compare and sort them.
 *
 * A decimal of up to 15 digits travels as its nearest double, which gives it back. A longer one
 * travels as a double close by that stands for nothing else, and is looked up on its return.
 */
#pragma once

#include <sqlite3.h>

#include "table/decimal.h"

typedef struct Exact {
    void *long_numbers;
    bool skip_blanks;

    /* Set when a function has failed on what is no number. */
    bool refused;
    char culprit[48];
} Exact;

/* Replaces sum, total and avg, and adds decimal_add, _sub, _mul and _round. */
int exact_register(sqlite3 *connection, Exact *exact);
void exact_free(Exact *exact);

/* Fails only if thousands of numbers agree in their first 15 digits. */
bool exact_to_double(Exact *exact, Decimal number, double *ret_real);

/* Text counts if it is a number as programs write it. */
bool exact_from_value(const Exact *exact, sqlite3_value *value, Decimal *ret_number);

Bytes exact_text(sqlite3_value *value);
