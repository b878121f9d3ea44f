#include "base/quantity.h"
#include "unit.h"

typedef struct Row {
    const char *text;
    Unit unit;
    uint64_t value;
} Row;

static void parsing(void **state UNUSED)
{
    static const Row rows[] = {
        { "0", UNIT_COUNT, 0 },
        { "010", UNIT_COUNT, 10 },
        { "1500", UNIT_MS, 1500 },
        { "4096", UNIT_BYTES, 4096 },
        { "7B", UNIT_BYTES, 7 },
        { "2k", UNIT_BYTES, 2048 },
        { "512M", UNIT_BYTES, 536870912 },
        { "512 MB", UNIT_BYTES, 536870912 },
        { "1.5GiB", UNIT_BYTES, 1610612736 },
        { "2", UNIT_SECONDS, 2000 },
        { ".25", UNIT_SECONDS, 250 },
        { "1.001s", UNIT_SECONDS, 1001 },
        { "0.00001", UNIT_SECONDS, 1 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        uint64_t value = UINT64_MAX;
        assert_row(i, quantity_parse(rows[i].text, rows[i].unit, &value));
        assert_row(i, value == rows[i].value);
    }
}

static void refusing(void **state UNUSED)
{
    static const char *const in_any_unit[] = { "",     ".",   "-1",  "1.2.3",
                                               "0x10", "1e3", "nan", "inf",
                                               "1X",   "1MM", "M",   "18446744073709551616" };
    uint64_t value;

    for (size_t i = 0; i < ARRAY_SIZE(in_any_unit); i++)
        for (Unit unit = UNIT_COUNT; unit <= UNIT_SECONDS; unit++)
            assert_row(i, !quantity_parse(in_any_unit[i], unit, &value));
    assert_false(quantity_parse("1.5", UNIT_COUNT, &value));
    assert_false(quantity_parse("1.5", UNIT_BYTES, &value));
    assert_false(quantity_parse("1K", UNIT_COUNT, &value));
    assert_false(quantity_parse("5m", UNIT_SECONDS, &value));
    assert_false(quantity_parse("5s", UNIT_MS, &value));
    assert_false(quantity_parse("16777216T", UNIT_BYTES, &value));
}

static void formatting(void **state UNUSED)
{
    static const Row rows[] = {
        { "128", UNIT_COUNT, 128 },        { "1023 bytes", UNIT_BYTES, 1023 },
        { "1.5 KiB", UNIT_BYTES, 1536 },   { "512 MiB", UNIT_BYTES, 536870912 },
        { "999 ms", UNIT_MS, 999 },        { "1.5 s", UNIT_MS, 1500 },
        { "600 s", UNIT_SECONDS, 600000 }, { "43200 s", UNIT_MS, 43200000 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, same_text(quantity_format(rows[i].value, rows[i].unit).text, rows[i].text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parsing),
        cmocka_unit_test(refusing),
        cmocka_unit_test(formatting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
