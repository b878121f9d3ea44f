#include "agent/grounding.h"
#include "unit.h"

static void fair_forms_stand(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "No number.", "" },         { "250", "250.00" },
        { "$1,234.57", "1234.567" },  { "1.234,50 €", "1234.5" },
        { "about 1,200", "1234" },    { "12.3%", "0.1234" },
        { "12%", "12.34" },           { "百分之12.3", "0.1234" },
        { "1.2万元", "12345" },       { "3.5亿", "349000000" },
        { "1.2 million", "1234567" }, { "12k", "12345" },
        { "２５０", "250" },          { "二百五十元", "250" },
        { "three orders", "3" },      { "fell by 5", "-5" },
        { "-5", "change: -5.0" },     { "1. It is 7", "7" },
        { "2 and 50", "a,2,50.00" },  { "on 2025-03-04", "2025-03-04" },
        { "万一有误", "" },           { "1万2千", "12345" },
        { "1亿2000万", "120000000" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, grounding_check(bytes_of(rows[i][0]), bytes_of(rows[i][1])));
}

static void invented_numbers_do_not(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "450.00", "250.00" }, { "250 and 3", "250" },  { "300", "250" },
        { "250.01", "250.00" }, { "12.5%", "0.1234" },   { "1.3万", "12345" },
        { "1.2万", "1.2" },     { "1.2亿", "12345" },    { "-5", "5" },
        { "four orders", "3" }, { "四百五十元", "250" }, { "４５０", "250" },
        { "1,234", "1.234" },   { "25", "250" },         { "1万5千", "10000 5000" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, !grounding_check(bytes_of(rows[i][0]), bytes_of(rows[i][1])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fair_forms_stand),
        cmocka_unit_test(invented_numbers_do_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
