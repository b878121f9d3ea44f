#include <arpa/inet.h>

#include "sandbox/host/seccomp_notify.h"
#include "unit.h"

static void addresses_outside_the_sandbox(void **state UNUSED)
{
    static const struct {
        const char *text;
        bool outside;
    } rows[] = {
        { "127.0.0.1", false },
        { "127.255.0.9", false },
        { "0.0.0.0", false },
        { "::1", false },
        { "::", false },
        { "::ffff:127.0.0.1", false },
        { "192.0.2.1", true },
        { "192.0.2.127", true },
        { "2001:db8::1", true },
        { "::ffff:192.0.2.1", true },
        { "2001:db8::ffff:127.0.0.1", true },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        union {
            struct sockaddr_storage any;
            struct sockaddr_in ipv4;
            struct sockaddr_in6 ipv6;
        } address = { 0 };
        bool ipv6 = strchr(rows[i].text, ':') != NULL;
        void *ip = ipv6 ? (void *)&address.ipv6.sin6_addr : (void *)&address.ipv4.sin_addr;

        address.any.ss_family = ipv6 ? AF_INET6 : AF_INET;
        assert_row(i, inet_pton(address.any.ss_family, rows[i].text, ip) == 1);
        assert_row(i, seccomp_notify_is_outside(&address.any) == rows[i].outside);
    }
}

static void other_families_are_not_outside(void **state UNUSED)
{
    struct sockaddr_storage address;

    memset(&address, 'x', sizeof(address));
    address.ss_family = AF_UNIX;
    assert_false(seccomp_notify_is_outside(&address));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_outside_the_sandbox),
        cmocka_unit_test(other_families_are_not_outside),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
