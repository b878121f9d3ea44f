#include "base/decimal.h"
#include "unit.h"

#define NINES "99999999999999999999999999999999999999"

static Decimal number(const char *text)
{
    Decimal value;

    assert_true(decimal_parse(bytes_of(text), &value));
    return value;
}

static bool shows(Decimal value, const char *text)
{
    return same_text(decimal_format(value).text, text);
}

static void parsing(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "-12.50", "-12.50" }, { "+007", "7" },     { ".5", "0.5" },  { "-0", "0" },
        { "1e-05", "0.00001" }, { "1.5E3", "1500" }, { NINES, NINES },
    };
    static const char *const refused[] = { "",    "-",     ".",      "1.2.3", "1e",       "e5",
                                           "nan", "1e309", "1e-341", "1,5",   (NINES "9") };
    Decimal value;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, shows(number(rows[i][0]), rows[i][1]));
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        assert_row(i, !decimal_parse(bytes_of(refused[i]), &value));
    assert_int_equal(strlen(decimal_format(number("-1e-340")).text), 343);
}

static void arithmetic(void **state UNUSED)
{
    static const struct {
        bool (*operate)(Decimal a, Decimal b, Decimal *ret);
        const char *a;
        const char *b;
        const char *result; /* NULL if it does not fit */
    } rows[] = {
        { decimal_add, "0.1", "0.20", "0.30" },
        { decimal_subtract, "1", "1.005", "-0.005" },
        { decimal_multiply, "-1.10", "3.3", "-3.630" },
        { decimal_add, NINES, "1", NULL },
        { decimal_add, NINES, NINES, NULL },
        { decimal_add, "1e30", "1e-30", NULL },
        { decimal_multiply, "1e19", "1e19", NULL },
        { decimal_multiply, "1e-200", "1e-200", NULL },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        Decimal result;
        bool fits = rows[i].operate(number(rows[i].a), number(rows[i].b), &result);
        assert_row(i, fits ? shows(result, rows[i].result) : !rows[i].result);
    }
}

static void rounding(void **state UNUSED)
{
    static const struct {
        const char *value;
        int places;
        const char *result;
    } rows[] = {
        { "2.675", 2, "2.68" }, { "-2.5", 0, "-3" },    { "0.4449", 2, "0.44" },
        { "1.5", 3, "1.5" },    { "1250", -2, "1300" }, { "-0.004", 2, "0.00" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        Decimal value = number(rows[i].value);
        assert_row(i, decimal_round(&value, rows[i].places) && shows(value, rows[i].result));
    }
}

static void comparing(void **state UNUSED)
{
    static const char *const rising[] = { "-1e37", "-1.5", "-1e-300", "0", "1e-300", "2", NINES };

    for (size_t i = 0; i < ARRAY_SIZE(rising); i++)
        for (size_t j = 0; j < ARRAY_SIZE(rising); j++)
            assert_row(i,
                       decimal_compare(number(rising[i]), number(rising[j])) == (i > j) - (i < j));
    assert_int_equal(decimal_compare(number("200.00"), number("200")), 0);
}

static void converting(void **state UNUSED)
{
    static const char *const shortest[] = { "0.1", "-1234.56", "0.30000000000000004", "1e22" };
    Decimal value;
    int64_t integer;

    for (size_t i = 0; i < ARRAY_SIZE(shortest); i++) {
        double real = strtod(shortest[i], NULL);
        assert_row(i, decimal_to_double(number(shortest[i])) == real);
        assert_row(i, decimal_from_double(real, &value));
        assert_row(i, decimal_compare(value, number(shortest[i])) == 0);
    }
    assert_true(decimal_to_integer(number("-3.00"), &integer) && integer == -3);
    assert_false(decimal_to_integer(number("0.5"), &integer));
    assert_false(decimal_to_integer(number("9223372036854775808"), &integer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing),   cmocka_unit_test(arithmetic), cmocka_unit_test(rounding),
        cmocka_unit_test(comparing), cmocka_unit_test(converting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
