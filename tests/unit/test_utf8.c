#include "base/utf8.h"
#include "unit.h"

static void ill_formed_parts_are_replaced(void **state UNUSED)
{
    static const struct {
        Bytes given;
        Bytes wanted;
    } rows[] = {
        { BYTES(""), BYTES("") },
        { BYTES("a\0é中😀"), BYTES("a\0é中😀") },
        { BYTES("\xED\x9F\xBF\xF4\x8F\xBF\xBF"), BYTES("\xED\x9F\xBF\xF4\x8F\xBF\xBF") },
        { BYTES("x\xFFy"), BYTES("x" FFFD "y") },
        { BYTES("\x80\x80"), BYTES(FFFD FFFD) },
        { BYTES("\xC0\xAF"), BYTES(FFFD FFFD) },                   /* overlong */
        { BYTES("\xE0\x9F\xBF"), BYTES(FFFD FFFD FFFD) },          /* overlong */
        { BYTES("\xED\xA0\x80"), BYTES(FFFD FFFD FFFD) },          /* a surrogate */
        { BYTES("\xF4\x90\x80\x80"), BYTES(FFFD FFFD FFFD FFFD) }, /* past U+10FFFF */
        { BYTES("\xE4\xB8x"), BYTES(FFFD "x") },
        { BYTES("x\xF0\x9F\x98"), BYTES("x" FFFD) },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer text = { 0 };
        utf8_append(&text, rows[i].given);
        assert_row(i, same_bytes(buffer_bytes(&text), rows[i].wanted));
        assert_row(i, utf8_is_valid(rows[i].given) == same_bytes(rows[i].given, rows[i].wanted));
    }
}

static void control_characters_become_spaces(void **state UNUSED)
{
    static const struct {
        Bytes given;
        const char *wanted;
    } rows[] = {
        { BYTES("plain é\xC2\xA0"), "plain é\xC2\xA0" },
        { BYTES("a\r\nb"), "a  b" },
        { BYTES("a\0b"), "a b" },
        { BYTES("\x1B[2J\x7F"), " [2J " },
        { BYTES("x\xC2\x9By"), "x  y" },
        { BYTES("\x9B"), FFFD },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO_FREE char *text = utf8_printable(rows[i].given);
        assert_string_equal(text, rows[i].wanted);
        assert_row(i, utf8_is_printable(rows[i].given) == bytes_equal(rows[i].given, text));
    }
}

static void cuts_fall_between_characters(void **state UNUSED)
{
    static const struct {
        size_t size;
        const char *head;
        const char *tail;
    } rows[] = {
        { 0, "", "" },        { 1, "a", "" },        { 2, "a", "" },
        { 3, "aé", "" },      { 4, "aé", "😀" },      { 6, "aé中", "😀" },
        { 7, "aé中", "中😀" }, { 9, "aé中", "é中😀" }, { 99, "aé中😀", "aé中😀" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_row(i, bytes_equal(utf8_head(bytes_of("aé中😀"), rows[i].size), rows[i].head));
        assert_row(i, bytes_equal(utf8_tail(bytes_of("aé中😀"), rows[i].size), rows[i].tail));
    }
}

static void only_what_can_be_completed_is_held_back(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "", "" },
        { "x😀", "x😀" },
        { "x\xC3", "x" },
        { "x\xF0\x9F\x98", "x" },
        { "x\xFF", "x\xFF" },
        { "x\x80", "x\x80" },
        { "x\xED\xA0", "x\xED\xA0" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(utf8_complete(bytes_of(rows[i][0])), rows[i][1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ill_formed_parts_are_replaced),
        cmocka_unit_test(control_characters_become_spaces),
        cmocka_unit_test(cuts_fall_between_characters),
        cmocka_unit_test(only_what_can_be_completed_is_held_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
