#include "http/range.h"
#include "unit.h"

static void ranges_are_served_ignored_or_refused(void **state UNUSED)
{
    static const struct {
        const char *header;
        uint64_t file_bytes;
        Range range;
    } rows[] = {
        { "bytes=0-0", 10, { RANGE_PART, 0, 1 } },
        { "Bytes=2-4", 10, { RANGE_PART, 2, 3 } },
        { "bytes=9-", 10, { RANGE_PART, 9, 1 } },
        { "bytes=-3", 10, { RANGE_PART, 7, 3 } },
        { "bytes=-30", 10, { RANGE_PART, 0, 10 } },
        { "bytes=5-18446744073709551617", 10, { RANGE_PART, 5, 5 } },
        { "bytes=10-", 10, { RANGE_UNSATISFIABLE, 0, 0 } },
        { "bytes=18446744073709551616-", 10, { RANGE_UNSATISFIABLE, 0, 0 } },
        { "bytes=-0", 10, { RANGE_UNSATISFIABLE, 0, 0 } },
        { "bytes=0-", 0, { RANGE_UNSATISFIABLE, 0, 0 } },
        { NULL, 10, { RANGE_WHOLE, 0, 10 } },
        { "b", 10, { RANGE_WHOLE, 0, 10 } },
        { "bytes=-", 10, { RANGE_WHOLE, 0, 10 } },
        { "bytes=3", 10, { RANGE_WHOLE, 0, 10 } },
        { "bytes=4-2", 10, { RANGE_WHOLE, 0, 10 } },
        { "bytes=0-1,4-5", 10, { RANGE_WHOLE, 0, 10 } },
        { "lines=0-1", 10, { RANGE_WHOLE, 0, 10 } },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        Range range = range_parse(rows[i].header, rows[i].file_bytes);
        assert_row(i, range.kind == rows[i].range.kind);
        assert_row(i, range.start == rows[i].range.start && range.size == rows[i].range.size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(ranges_are_served_ignored_or_refused) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
