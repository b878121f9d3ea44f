#include "base/address.h"
#include "http/origin_check.h"
#include "unit.h"

static void splitting_addresses(void **state UNUSED)
{
    static const struct {
        const char *address;
        const char *host;
        long port;
    } rows[] = {
        { "localhost", "localhost", -1 },
        { "127.0.0.1:0", "127.0.0.1", 0 },
        { "[::1]:65535", "::1", 65535 },
        { "[::1]", "::1", -1 },
    };
    static const char *const bad[] = { "",
                                       ":80",
                                       "a:",
                                       "a:65536",
                                       "a:-1",
                                       "a:8x",
                                       "a:99999999999999999999",
                                       "::1",
                                       "[::1",
                                       "[]:80",
                                       "[::1]80",
                                       "sixteen-letters!" };
    char host[16];
    long port;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_row(i, address_split(rows[i].address, host, sizeof(host), &port));
        assert_row(i, same_text(host, rows[i].host) && port == rows[i].port);
    }
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_row(i, !address_split(bad[i], host, sizeof(host), &port));
}

static void who_is_let_in(void **state UNUSED)
{
    static const struct {
        const char *host;
        const char *origin;
        bool usually;
        bool without_auth;
    } rows[] = {
        { "127.0.0.1:5000", NULL, true, true },
        { "[::1]:5000", "http://[::1]:5000", true, true },
        { "localhost:5000", "http://localhost:5000", true, true },
        { NULL, NULL, false, true },
        { "localhost:5001", NULL, false, true },
        { "page.example:5000", NULL, false, true },
        { "192.0.2.1:5000", "http://192.0.2.1:5000", false, true },
        { "[2001:db8::1]:5000", NULL, false, true },
        { NULL, "http://localhost:5000", false, false },
        { "localhost:5000", "null", false, false },
        { "localhost:5000", "http://localhost:5001", false, false },
        { "localhost:5000", "http://localhost:50000", false, false },
        { "page.example:5000", "http://page.example:5000", false, false },
    };
    const OriginPolicy usual = { .host = "127.0.0.1", .port = 5000 };
    const OriginPolicy open = { .any_host = true, .host = "0.0.0.0", .port = 5000 };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_row(i, (origin_check(&usual, rows[i].host, rows[i].origin, &err) == 0) ==
                          rows[i].usually);
        assert_row(i, (origin_check(&open, rows[i].host, rows[i].origin, &err) == 0) ==
                          rows[i].without_auth);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitting_addresses),
        cmocka_unit_test(who_is_let_in),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
