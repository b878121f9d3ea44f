#include "base/bytes.h"
#include "unit.h"

static void views_stay_within_their_bytes(void **state UNUSED)
{
    Bytes text = { "abcdef", 4 };

    assert_true(bytes_equal(bytes_head(text, 2), "ab"));
    assert_true(bytes_equal(bytes_tail(text, 2), "cd"));
    assert_true(bytes_equal(bytes_skip(text, 1), "bcd"));
    assert_true(bytes_equal(bytes_head(text, SIZE_MAX), "abcd"));
    assert_true(bytes_equal(bytes_tail(text, SIZE_MAX), "abcd"));
    assert_int_equal(bytes_skip(text, SIZE_MAX).size, 0);
    assert_false(bytes_equal(text, "abc"));
    assert_false(bytes_starts_with(text, "abcde"));
    assert_false(bytes_contains(text, "de"));
    assert_true(bytes_contains_any(text, (const char *[]){ "de", "cd", NULL }));
    assert_false(bytes_contains_any(text, (const char *[]){ "de", NULL }));
}

static void trimming(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "", "" }, { " \t\r\n", "" }, { " a b\n", "a b" }, { "à", "à" }
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(bytes_trim(bytes_of(rows[i][0])), rows[i][1]));
}

static void splitting_keeps_empty_fields(void **state UNUSED)
{
    static const char *const rows[] = { "", "a", "", "b", "" };
    Bytes rest = bytes_of(",a,,b");

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(bytes_split(&rest, ','), rows[i]));
    assert_int_equal(rest.size, 0);
}

static void seeking_passes_a_nul_and_moves_only_on_a_match(void **state UNUSED)
{
    Bytes rest = BYTES("a\0key=value");

    assert_true(bytes_seek(&rest, "key="));
    assert_false(bytes_seek(&rest, "key="));
    assert_true(bytes_equal(rest, "value"));
}

static void buffer_grows_and_always_ends_in_a_nul(void **state UNUSED)
{
    Buffer buffer = { 0 };

    assert_string_equal(buffer_bytes(&buffer).data, "");
    for (int i = 0; i < 1000; i++) {
        buffer_printf(&buffer, "%04d", i);
        assert_int_equal(strlen(buffer.data), buffer.size);
    }
    buffer_drop_front(&buffer, 3992);
    memset(buffer_reserve(&buffer, 100), 'x', 100);
    buffer_commit(&buffer, 2);
    buffer_append(&buffer, bytes_of("y"));

    AUTO_FREE char *taken = buffer_take(&buffer);
    AUTO_FREE char *nothing = buffer_take(&buffer);
    assert_string_equal(taken, "09980999xxy");
    assert_string_equal(nothing, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_stay_within_their_bytes),
        cmocka_unit_test(trimming),
        cmocka_unit_test(splitting_keeps_empty_fields),
        cmocka_unit_test(seeking_passes_a_nul_and_moves_only_on_a_match),
        cmocka_unit_test(buffer_grows_and_always_ends_in_a_nul),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
