#include "base/id.h"
#include "unit.h"

static void new_ids_differ_and_parse(void **state UNUSED)
{
    Id first = id_new();
    Id second = id_new();
    Id parsed;

    assert_string_not_equal(first.text, second.text);
    assert_true(id_parse(first.text, &parsed));
    assert_string_equal(parsed.text, first.text);
}

static void nothing_else_parses(void **state UNUSED)
{
    static const char *const rows[] = {
        "",
        "0123456789abcdef0123456789abcde",
        "0123456789abcdef0123456789abcdef0",
        "0123456789abcdef0123456789abcdef/",
        "0123456789ABCDEF0123456789ABCDEF",
        "../3456789abcdef0123456789abcdef",
    };
    Id id;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, !id_parse(rows[i], &id));
}

static void hexadecimal(void **state UNUSED)
{
    char text[7];

    id_hex((const unsigned char[]){ 0x00, 0x9A, 0xFF }, 3, text);
    assert_string_equal(text, "009aff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_ids_differ_and_parse),
        cmocka_unit_test(nothing_else_parses),
        cmocka_unit_test(hexadecimal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
