#include "check/helper/reader/date.h"
#include "unit.h"

/* A NULL date means that it is none in that order. */
static bool reads_as(const char *text, DateOrder order, const char *expected)
{
    WrittenDate date;

    if (!date_scan(bytes_of(text), ALL_LANGUAGES, &date) || !date_fits(&date, order))
        return expected == NULL;
    return same_text(date_format(&date, order, date_has_time(&date)).text, expected);
}

static void spellings_that_report_their_order(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "2025/3/4", "2025-03-04" },
        { "2025年3月4日", "2025-03-04" },
        { "4-Mar-68", "2068-03-04" },
        { "4-Mar-69", "1969-03-04" },
        { "Thursday, Sept. 4th, 2025", "2025-09-04" },
        { "Mar 4, 2025 12:05 AM", "2025-03-04 00:05:00" },
        { "Mar 4, 2025, 12:05 pm", "2025-03-04 12:05:00" },
        { "2025-03-04T21:30:00.250Z", "2025-03-04 21:30:00.25Z" },
        { "2025-03-04 21:30:00 +0800", "2025-03-04 21:30:00+08:00" },
        { "2025/3/4 下午 3:05", "2025-03-04 15:05:00" },
        { "2000-02-29", "2000-02-29" },
        { "1900-02-29", NULL },
        { "2025-04-31", NULL },
        { "2025-03-04 24:00", NULL },
        { "2025-03-04 or so", NULL },
        { "2025-03/04", NULL },
        { "2025-03", NULL },
        { "March 2025", NULL },
        { "1.2.10", NULL },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        for (DateOrder order = ORDER_DMY; order <= ORDER_YMD; order++)
            assert_row(i, reads_as(rows[i][0], order, rows[i][1]));
}

static void spellings_that_need_an_order(void **state UNUSED)
{
    static const char *const rows[][4] = {
        { "01/02/03", "2003-02-01", "2003-01-02", "2001-02-03" },
        { "13.02.2025", "2025-02-13", NULL, NULL },
        { "2-13-2025", NULL, "2025-02-13", NULL },
        { "99/12/31", NULL, NULL, "1999-12-31" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        for (DateOrder order = ORDER_DMY; order <= ORDER_YMD; order++)
            assert_row(i, reads_as(rows[i][0], order, rows[i][order]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_that_report_their_order),
        cmocka_unit_test(spellings_that_need_an_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
