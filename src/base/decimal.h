/* Exact decimal numbers of up to 38 digits. An operation that would need more returns false. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"

enum {
    DECIMAL_MAX_SCALE = 340,    /* room for the smallest double */
    DECIMAL_DOUBLE_DIGITS = 15, /* a double gives back any decimal of this many */
};

/*
 * The value is units / 10^scale, so 1.50 and 1.5 are equal but not the same. The scale is negative
 * only for a number too large to be written out in 38 digits.
 */
typedef struct Decimal {
    __int128 units;
    int scale;
} Decimal;

typedef struct DecimalText {
    char text[DECIMAL_MAX_SCALE + 48];
} DecimalText;

/* As programs write numbers: -12.50, 1e-05. */
bool decimal_parse(Bytes text, Decimal *ret_value);
DecimalText decimal_format(Decimal value);

/* Appends one digit to `units`. */
static inline bool decimal_push_digit(Decimal *value, int digit)
{
    const __int128 limit = (__int128)UINT64_C(10000000000000000000) * UINT64_C(1000000000000000000);

    if (value->units >= limit)
        return false;
    value->units = value->units * 10 + digit;
    return true;
}

/* Multiplies by 10^exponent. */
bool decimal_shift(Decimal *value, int exponent);

bool decimal_add(Decimal a, Decimal b, Decimal *ret_sum);
bool decimal_subtract(Decimal a, Decimal b, Decimal *ret_difference);
bool decimal_multiply(Decimal a, Decimal b, Decimal *ret_product);

/* Halves go away from zero. Negative `places` round to tens, hundreds and so on. */
bool decimal_round(Decimal *value, int places);

int decimal_compare(Decimal a, Decimal b);

/* Without the zeros that end its fraction. */
Decimal decimal_trim(Decimal value);

/* How many digits `units` has. */
int decimal_digits(Decimal value);

bool decimal_to_integer(Decimal value, int64_t *ret_integer);

/* The nearest double; and the shortest decimal that has this double as its nearest. */
double decimal_to_double(Decimal value);
bool decimal_from_double(double real, Decimal *ret_value);
