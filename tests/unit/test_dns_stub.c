#include "sandbox/host/dns_stub.h"
#include "unit.h"

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define QUERY(labels) BYTES(HEADER labels "\0\0\1\0\1")

static void names_of_queries(void **state UNUSED)
{
    static const struct {
        Bytes packet;
        const char *name;
    } rows[] = {
        { QUERY("\3WWW\7Example"), "www.example" },
        { QUERY(""), "" },
        { QUERY("\4x\n\0\xFF"), "x???" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer name = { 0 };
        assert_row(i, dns_stub_parse(rows[i].packet, &name) == rows[i].packet.size);
        assert_string_equal(buffer_bytes(&name).data, rows[i].name);
    }
}

static void query_that_is_cut_short_has_no_question(void **state UNUSED)
{
    Bytes packet = QUERY("\3www\7example");

    for (size_t size = 0; size < packet.size; size++) {
        AUTO(buffer_free) Buffer name = { 0 };
        assert_row(size, dns_stub_parse(bytes_head(packet, size), &name) == 0);
    }
}

static void pointer_is_not_followed(void **state UNUSED)
{
    AUTO(buffer_free) Buffer name = { 0 };

    assert_int_equal(dns_stub_parse((Bytes)QUERY("\xC0\x0C"), &name), 0);
}

static void foreign_names(void **state UNUSED)
{
    static const struct {
        const char *name;
        bool foreign;
    } rows[] = {
        { "localhost", false },
        { "app.localhost", false },
        { "1.0.0.127.in-addr.arpa", false },
        { "a.example", true },
        { "localhost.example", true },
        { "notlocalhost", true },
        { "127.2.0.192.in-addr.arpa", true },
        { "", true },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, dns_stub_is_foreign(rows[i].name) == rows[i].foreign);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_of_queries),
        cmocka_unit_test(query_that_is_cut_short_has_no_question),
        cmocka_unit_test(pointer_is_not_followed),
        cmocka_unit_test(foreign_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
