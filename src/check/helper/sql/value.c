#include "check/helper/sql/value.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    TRUSTED_DIGITS = 12,
    FITTED_DIGITS = 8,
    LEAST_DECIMALS = 2,
    RESIDUE_BITS = 16,
    SIGNIFICANT_CELLS = 10,
};

/* "007" and "1e5" are names, though SQL may well give 12.50 as text. */
static bool is_plain_number(Bytes text, ResultColumn *column)
{
    Bytes digits = bytes_skip(text, bytes_starts_with(text, "-"));

    if (!digits.size || !isdigit((unsigned char)digits.data[0]) ||
        memchr(digits.data, 'e', digits.size) || memchr(digits.data, 'E', digits.size))
        return false;
    if (digits.data[0] != '0' || digits.size == 1 || digits.data[1] == '.')
        return true;

    /* An hour or a month has two digits. An id of the input's that has more is to keep them. */
    bool may_drop = digits.size == 2 || column->declared.kind == DECLARED_NOTHING;
    column->has_padding |= may_drop;
    return may_drop && column->drops_padding;
}

/* A timestamp is written in UTC, and a midnight as its day. */
static void append_text(Buffer *row, Bytes text)
{
    WrittenDate date;

    if (text.size > strlen("2025-03-04") && text.data[4] == '-' && text.data[7] == '-' &&
        date_scan(text, ENGLISH, &date) && date_fits(&date, ORDER_YMD)) {
        date = date_in_utc(date);
        buffer_append(row, bytes_of(date_format(&date, ORDER_YMD, date_has_time(&date)).text));
        return;
    }

    size_t start = row->size;
    buffer_append(row, text_is_plain_missing_mark(text) ? bytes_of("") : text);
    for (char *nul; (nul = memchr(row->data + start, '\0', row->size - start));)
        *nul = '\xFF';
}

static bool has_noise(Decimal number)
{
    return number.scale > 0 && decimal_digits(number) >= DECIMAL_DOUBLE_DIGITS;
}

/* What is left of 0.1 + 0.2 - 0.3 has many digits, but hardly any bits. */
static bool is_residue(Decimal number)
{
    double real = fabs(decimal_to_double(number));
    double bits = ldexp(frexp(real, &(int){ 0 }), RESIDUE_BITS);

    return real < 1e-9 && fabs(bits - round(bits)) < 1e-8;
}

static void note_number(ResultColumn *column, const Exact *exact, QuerySide side, Decimal number,
                        bool is_float)
{
    column->floats[side] |= is_float && column->may_float[side];
    if (number.scale > column->most_scale[side] && side == QUERY_ACTUAL)
        column->at_most_scale = 0;
    column->most_scale[side] = MAX(column->most_scale[side], number.scale);
    if (side == QUERY_ACTUAL) {
        column->at_most_scale += number.scale == column->most_scale[side];
        column->has_noise |= has_noise(number);
        return;
    }

    /* An input that a program has computed is in floating point, too. */
    column->floats[side] |= number.scale > EXACT_NOISY_SCALE && has_noise(number);
    column->has_halves |= exact->dialect->slips & SLIP_HALVES &&
                          number.scale == exact->half_places + 1 &&
                          llabs((long long)(number.units % 10)) == 5;
}

void value_append(Buffer *row, sqlite3_value *value, const Exact *exact, QuerySide side,
                  ResultColumn *column)
{
    int type = sqlite3_value_type(value);
    bool is_code = column->declared.kind == DECLARED_CODE;
    Decimal number;

    if (type == SQLITE_TEXT && (strcasecmp(exact_text(value).data, "true") == 0 ||
                                strcasecmp(exact_text(value).data, "false") == 0)) {
        column->has_truths = true;
        buffer_printf(row, "%c%d", TAG_NUMBER, exact_text(value).size == strlen("true"));
    } else if ((type == SQLITE_TEXT && (is_code || !is_plain_number(exact_text(value), column))) ||
               !exact_from_value(exact, value, &number)) {
        buffer_append(row, (Bytes){ &(char){ TAG_TEXT }, 1 });
        append_text(row, exact_text(value));
    } else {
        number = decimal_trim(number);
        if (number.scale > TRUSTED_DIGITS && is_residue(number))
            number = (Decimal){ 0 };
        note_number(column, exact, side, number, type == SQLITE_FLOAT);
        buffer_append(row, (Bytes){ &(char){ is_code ? TAG_TEXT : TAG_NUMBER }, 1 });
        buffer_append(row, bytes_of(decimal_format(number).text));
    }
    buffer_append(row, (Bytes){ "", 1 });
}

static bool may_be_rounded(const ResultColumn *column)
{
    return column->floats[QUERY_EXPECTED] ||
           (!column->is_exact && column->most_scale[QUERY_EXPECTED] > LEAST_DECIMALS);
}

bool value_is_loose(const ResultColumn *column)
{
    return column->floats[QUERY_ACTUAL] || may_be_rounded(column) || column->has_noise ||
           column->has_halves;
}

static double half_unit(int decimals)
{
    return pow(10, -decimals) / 2;
}

double value_reach(const ResultColumn *column, const Exact *exact, Decimal actual)
{
    const int *most_scale = column->most_scale;
    double size = fabs(decimal_to_double(actual));
    int digits = column->is_fitted && has_noise(actual) ? FITTED_DIGITS : TRUSTED_DIGITS;
    double trusted = half_unit(digits - 1 - (size ? (int)floor(log10(size)) : 0));
    double reach = column->floats[QUERY_ACTUAL] || column->floats[QUERY_EXPECTED] ? trusted : 0;

    /* A 0 has lost the whole of a number, unless its column shows that all were rounded there. */
    if (may_be_rounded(column) && actual.units)
        reach = MAX(reach, half_unit(MAX(MAX(LEAST_DECIMALS, column->least_scale), actual.scale)));
    else if (may_be_rounded(column) && most_scale[QUERY_ACTUAL] >= LEAST_DECIMALS &&
             column->at_most_scale >= SIGNIFICANT_CELLS)
        reach = MAX(reach, half_unit(most_scale[QUERY_ACTUAL]));

    /* A sum of doubles is off by a part of its largest term, which the result does not show. */
    double slack = half_unit(MAX(LEAST_DECIMALS, most_scale[QUERY_EXPECTED]));
    if (has_noise(actual) && actual.scale > most_scale[QUERY_EXPECTED])
        reach = MAX(reach, MIN(slack, MAX(20 * trusted, slack / 5000)));
    if (column->has_halves && actual.scale <= exact->half_places)
        reach = MAX(reach, half_unit(exact->half_places));
    return reach ? reach + (size + reach) * 1e-15 : 0;
}

bool value_matches(const ResultColumn *column, const Exact *exact, Decimal tolerance,
                   Decimal actual, Decimal expected)
{
    int order = decimal_compare(actual, expected);
    Decimal gap;

    if (order == 0 ||
        (decimal_subtract(order > 0 ? actual : expected, order > 0 ? expected : actual, &gap) &&
         decimal_compare(gap, tolerance) <= 0))
        return true;

    double reach = value_reach(column, exact, actual);
    return reach && fabs(decimal_to_double(actual) - decimal_to_double(expected)) <= reach;
}
