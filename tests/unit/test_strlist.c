#include "base/strlist.h"
#include "unit.h"

static void is_a_valid_argv_at_every_size(void **state UNUSED)
{
    AUTO(strlist_free) StrList list = { 0 };

    for (size_t count = 1; count <= 70; count++) {
        strlist_add(&list, "word");
        assert_int_equal(list.count, count);
        assert_null(list.items[count]);
    }
    assert_true(strlist_has(&list, "word"));
    assert_false(strlist_has(&list, "wor"));
}

static void variables_are_replaced_by_their_whole_name(void **state UNUSED)
{
    static const char *const rows[] = { "PATHS=1", "PATH=2", "P=", "PATH=a=b" };
    AUTO(strlist_free) StrList list = { 0 };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        strlist_put_variable(&list, rows[i]);
    strlist_sort(&list);

    assert_int_equal(list.count, 3);
    assert_string_equal(list.items[0], "P=");
    assert_string_equal(strlist_variable(&list, "PATH"), "a=b");
    assert_string_equal(strlist_variable(&list, "PATHS"), "1");
    assert_null(strlist_variable(&list, "PA"));
}

static void wire_form_survives_a_round_trip(void **state UNUSED)
{
    AUTO(strlist_free) StrList sent = { 0 };
    AUTO(strlist_free) StrList received = { 0 };
    AUTO(buffer_free) Buffer wire = { 0 };

    strlist_pack(&sent, &wire);
    strlist_add(&sent, "a b");
    strlist_add(&sent, "");
    strlist_pack(&sent, &wire);

    Bytes rest = buffer_bytes(&wire);
    assert_true(strlist_unpack(&rest, &received));
    assert_int_equal(received.count, 0);
    assert_true(strlist_unpack(&rest, &received));
    assert_int_equal(received.count, 2);
    assert_string_equal(received.items[0], "a b");
    assert_string_equal(received.items[1], "");
    assert_int_equal(rest.size, 0);
}

static void broken_wire_form_is_refused(void **state UNUSED)
{
    static const Bytes rows[] = { BYTES(""),       BYTES("1"),        BYTES("1\0x"),
                                  BYTES("2\0x\0"), BYTES("one\0x\0"), BYTES("-1\0x\0") };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(strlist_free) StrList list = { 0 };
        Bytes rest = rows[i];
        assert_row(i, !strlist_unpack(&rest, &list));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_a_valid_argv_at_every_size),
        cmocka_unit_test(variables_are_replaced_by_their_whole_name),
        cmocka_unit_test(wire_form_survives_a_round_trip),
        cmocka_unit_test(broken_wire_form_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
