#include "base/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { MAX_DIGITS = 38 };

/* The powers of ten that a double holds exactly. */
static const double powers[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };

static __int128 magnitude(__int128 units)
{
    return units < 0 ? -units : units;
}

static bool fits(__int128 units)
{
    const __int128 limit =
        (__int128)UINT64_C(10000000000000000000) * UINT64_C(10000000000000000000);

    return units < limit && units > -limit;
}

static bool rescale(Decimal *value, int scale)
{
    for (; value->scale < scale; value->scale++)
        if (__builtin_mul_overflow(value->units, 10, &value->units) || !fits(value->units))
            return false;
    return true;
}

bool decimal_shift(Decimal *value, int exponent)
{
    Decimal whole = { value->units, value->scale - exponent };

    value->scale = whole.scale;
    if (abs(value->scale) > DECIMAL_MAX_SCALE)
        return false;
    if (rescale(&whole, 0))
        *value = whole;
    return value->scale >= 0 || decimal_digits(*value) - value->scale <= DBL_MAX_10_EXP;
}

static bool take_sign(Bytes *text)
{
    bool negative = bytes_starts_with(*text, "-");

    *text = bytes_skip(*text, negative || bytes_starts_with(*text, "+"));
    return negative;
}

static bool parse_exponent(Bytes text, int *ret_exponent)
{
    bool negative = take_sign(&text);
    int exponent = 0;

    if (text.size == 0 || text.size > 4 || bytes_leading_digits(text) < text.size)
        return false;
    for (size_t i = 0; i < text.size; i++)
        exponent = exponent * 10 + (text.data[i] - '0');
    *ret_exponent = negative ? -exponent : exponent;
    return true;
}

bool decimal_parse(Bytes text, Decimal *ret_value)
{
    bool negative = take_sign(&text);
    bool in_fraction = false;
    bool any_digit = false;
    Decimal value = { 0 };
    int exponent = 0;

    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
        } else if ((c == 'e' || c == 'E') && parse_exponent(bytes_skip(text, i + 1), &exponent)) {
            break;
        } else if (c >= '0' && c <= '9' && decimal_push_digit(&value, c - '0')) {
            value.scale += in_fraction;
            any_digit = true;
        } else if (c == '0' && value.scale > -DECIMAL_MAX_SCALE) {
            value.scale -= !in_fraction;
        } else {
            return false;
        }
    }
    if (!any_digit || !decimal_shift(&value, exponent))
        return false;
    *ret_value = (Decimal){ negative ? -value.units : value.units, value.scale };
    return true;
}

DecimalText decimal_format(Decimal value)
{
    char reversed[sizeof(DecimalText)];
    __int128 rest = magnitude(value.units);
    size_t size = 0;
    DecimalText out;

    for (int zeros = value.scale; zeros < 0; zeros++)
        reversed[size++] = '0';
    for (int digits = 0; rest || digits <= value.scale; digits++) {
        __int128 tenth = rest >> 64 ? rest / 10 : (uint64_t)rest / 10;

        if (digits && digits == value.scale)
            reversed[size++] = '.';
        reversed[size++] = (char)('0' + (rest - 10 * tenth));
        rest = tenth;
    }
    if (value.units < 0)
        reversed[size++] = '-';
    for (size_t i = 0; i < size; i++)
        out.text[i] = reversed[size - 1 - i];
    out.text[size] = '\0';
    return out;
}

bool decimal_add(Decimal a, Decimal b, Decimal *ret_sum)
{
    __int128 units;

    if (!rescale(&a, b.scale) || !rescale(&b, a.scale) ||
        __builtin_add_overflow(a.units, b.units, &units) || !fits(units))
        return false;
    *ret_sum = (Decimal){ units, a.scale };
    return true;
}

bool decimal_subtract(Decimal a, Decimal b, Decimal *ret_difference)
{
    return decimal_add(a, (Decimal){ -b.units, b.scale }, ret_difference);
}

bool decimal_multiply(Decimal a, Decimal b, Decimal *ret_product)
{
    __int128 units;

    if (__builtin_mul_overflow(a.units, b.units, &units) || !fits(units))
        return false;
    *ret_product = (Decimal){ units, a.scale + b.scale };
    return decimal_shift(ret_product, 0);
}

bool decimal_round(Decimal *value, int places)
{
    __int128 units = magnitude(value->units);

    if (value->scale <= places)
        return true;
    for (; value->scale > places + 1; value->scale--)
        units /= 10;
    units = (units + 5) / 10;
    *value = (Decimal){ value->units < 0 ? -units : units, places };
    return decimal_shift(value, 0);
}

/* The one that can't be brought to the other's scale is the larger, whatever its sign. */
int decimal_compare(Decimal a, Decimal b)
{
    int a_sign = a.units < 0 ? -1 : 1;
    int b_sign = b.units < 0 ? -1 : 1;

    if (!rescale(&a, b.scale))
        return a_sign;
    if (!rescale(&b, a.scale))
        return -b_sign;
    return (a.units > b.units) - (a.units < b.units);
}

Decimal decimal_trim(Decimal value)
{
    for (; value.scale > 0 && value.units % 10 == 0; value.scale--)
        value.units /= 10;
    return value;
}

int decimal_digits(Decimal value)
{
    int digits = 1;

    for (__int128 bound = 10; digits < MAX_DIGITS && bound <= magnitude(value.units); bound *= 10)
        digits++;
    return digits;
}

bool decimal_to_integer(Decimal value, int64_t *ret_integer)
{
    value = decimal_trim(value);
    *ret_integer = (int64_t)value.units;
    return value.scale == 0 && value.units == *ret_integer;
}

/* One division of two exact doubles is correctly rounded. */
double decimal_to_double(Decimal value)
{
    if (magnitude(value.units) < (__int128)1 << 53 && (size_t)value.scale < ARRAY_SIZE(powers))
        return (double)(int64_t)value.units / powers[value.scale];
    return strtod(decimal_format(value).text, NULL);
}

bool decimal_from_double(double real, Decimal *ret_value)
{
    char text[32];

    for (int scale = 0; scale <= DECIMAL_DOUBLE_DIGITS; scale++) {
        double units = rint(real * powers[scale]);
        if (!(fabs(units) < powers[DECIMAL_DOUBLE_DIGITS]))
            break;
        if (units / powers[scale] == real) {
            *ret_value = (Decimal){ (int64_t)units, scale };
            return true;
        }
    }
    for (int digits = DECIMAL_DOUBLE_DIGITS; digits <= 17; digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, real);
        if (strtod(text, NULL) == real)
            break;
    }
    return decimal_parse(bytes_of(text), ret_value);
}
