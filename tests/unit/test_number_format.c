#include "check/helper/reader/number_format.h"
#include "unit.h"

/* A NULL value means that it is no number under that mark. */
static bool reads_as(const char *text, char mark, const char *expected)
{
    ParsedNumber parsed;
    Decimal value;

    if (!number_scan(bytes_of(text), &parsed) || !number_value(&parsed, mark, &value))
        return expected == NULL;
    return same_text(decimal_format(value).text, expected);
}

static void reading(void **state UNUSED)
{
    /* The text, then its value with a decimal point and with a decimal comma. */
    static const char *const rows[][3] = {
        { "12", "12", "12" },
        { "1,234", "1234", "1.234" },
        { "0,234", NULL, "0.234" },
        { "1234,567", NULL, "1234.567" },
        { "1,234,567", "1234567", NULL },
        { "12,34,567", "1234567", NULL },
        { "1.234,50 €", NULL, "1234.50" },
        { "1 234,5", NULL, "1234.5" },
        { "CHF 1'234.50", "1234.50", NULL },
        { "($1,200.00)", "-1200.00", NULL },
        { "-¥80", "-80", "-80" },
        { "$-80", "-80", "-80" },
        { "80-", "-80", "-80" },
        { "$ -", "0", "0" },
        { "5.", "5", "5" },
        { "Rs. 1,200", "1200", "1.200" },
        { "12.5%", "0.125", NULL },
        { "1,5E+03", NULL, "1500" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_row(i, reads_as(rows[i][0], '.', rows[i][1]));
        assert_row(i, reads_as(rows[i][0], ',', rows[i][2]));
    }
}

static void refusing(void **state UNUSED)
{
    static const char *const texts[] = { "",       "-",     "$",        "--5",  "(5",   "5..",
                                         "12E3",   "1.2.3", "12 3",     "5 kg", "5 L",  "Q1",
                                         "RM12",   "1-2",   "1,23,4",   "$5%",  "9:30", "0x10",
                                         "1e+999", "€5 $",  "1 234'567" };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_row(i, reads_as(texts[i], '.', NULL) && reads_as(texts[i], ',', NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading),
        cmocka_unit_test(refusing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
