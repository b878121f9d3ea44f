#include "egress/helper/request_head.h"
#include "unit.h"

#define GET "GET http://a.test/ HTTP/1.1\r\n"
#define CLOSE "Connection: close\r\n"

static void head_free(Head *head)
{
    buffer_free(&head->forward);
}

static void a_head_ends_at_the_first_blank_line(void **state UNUSED)
{
    assert_int_equal(head_size(bytes_of("")), 0);
    assert_int_equal(head_size(bytes_of(GET "A: b\r\n\r")), 0);
    assert_int_equal(head_size(bytes_of(GET "\r\n")), strlen(GET "\r\n"));
    assert_int_equal(head_size(bytes_of(GET "\r\nbody\r\n\r\n")), strlen(GET "\r\n"));
}

static void the_target_alone_says_where_it_goes(void **state UNUSED)
{
    static const struct {
        const char *text;
        const char *host;
        unsigned port;
        const char *forward; /* empty for a tunnel */
    } rows[] = {
        { "CONNECT A.test:443 HTTP/1.1\r\nHost: b.test\r\n\r\n", "a.test", 443, "" },
        { "CONNECT [2001:db8::1]:22 HTTP/1.0\r\n\r\n", "2001:db8::1", 22, "" },
        { "GET http://a.test HTTP/1.0\r\n\r\n", "a.test", 80,
          "GET / HTTP/1.0\r\nHost: a.test\r\n" CLOSE "\r\n" },
        { "GET HTTP://a.test?u=http://b.test/%20 HTTP/1.1\r\n\r\n", "a.test", 80,
          "GET /?u=http://b.test/%20 HTTP/1.1\r\nHost: a.test\r\n" CLOSE "\r\n" },
        { "POST http://[2001:db8::1]:81/p HTTP/1.1\r\nContent-Length: 2\r\nEmpty:\r\n\r\n",
          "2001:db8::1", 81,
          "POST /p HTTP/1.1\r\nHost: [2001:db8::1]:81\r\n" CLOSE
          "Content-Length: 2\r\nEmpty:\r\n\r\n" },
        { GET "hOST: b.test\r\nConnection: keep-alive\r\nKeep-Alive: 5\r\nHostile: no\r\n"
              "Proxy-Connection: x\r\nProxy-Authorization: x\r\nA: b\nHost: c.test\r\n\r\n",
          "a.test", 80, "GET / HTTP/1.1\r\nHost: a.test\r\n" CLOSE "Hostile: no\r\nA: b\r\n\r\n" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(head_free) Head head = { 0 };
        assert_row(i, head_parse(bytes_of(rows[i].text), &head));
        assert_row(i, same_text(head.target.host, rows[i].host));
        assert_row(i, head.target.port == rows[i].port);
        assert_row(i, head.is_tunnel == !*rows[i].forward);
        assert_row(i, bytes_equal(buffer_bytes(&head.forward), rows[i].forward));
    }
}

static void what_could_be_read_two_ways_is_rejected(void **state UNUSED)
{
    static const char *const rows[] = {
        "\r\n\r\n",
        "GET\r\n\r\n",
        "GET http://a.test/\r\n\r\n",
        "GET http://a.test/ HTTP/2.0\r\n\r\n",
        "GET http://a.test/ x HTTP/1.1\r\n\r\n",
        "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
        "GET https://a.test/ HTTP/1.1\r\n\r\n",
        "GET http:/// HTTP/1.1\r\n\r\n",
        "GET http://a.test:0/ HTTP/1.1\r\n\r\n",
        "GET http://a.test@b.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test:80@b.test/ HTTP/1.1\r\n\r\n",
        "GET http://b.test#.a.test/ HTTP/1.1\r\n\r\n",
        "GET http://b.test\\.a.test/ HTTP/1.1\r\n\r\n",
        "GET http://a.test/\rHost:b.test HTTP/1.1\r\n\r\n",
        "CONNECT a.test HTTP/1.1\r\n\r\n",
        "CONNECT a.test:65616 HTTP/1.1\r\n\r\n",
        "CONNECT a.test:443/ HTTP/1.1\r\n\r\n",
        GET "Host : b.test\r\n\r\n",
        GET "A: b\r\n Host: b.test\r\n\r\n",
        GET "A: b\rHost: b.test\r\n\r\n",
        GET "no colon\r\n\r\n",
        "GET\thttp://b.test/ http://a.test/ HTTP/1.1\r\n\r\n",
    };
    static const char with_nul[] = "CONNECT a.test:443\0.b.test HTTP/1.1\r\n\r\n";
    AUTO(head_free) Head last = { 0 };

    assert_false(head_parse((Bytes){ with_nul, sizeof(with_nul) - 1 }, &last));
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(head_free) Head head = { 0 };
        assert_row(i, !head_parse(bytes_of(rows[i]), &head));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_ends_at_the_first_blank_line),
        cmocka_unit_test(the_target_alone_says_where_it_goes),
        cmocka_unit_test(what_could_be_read_two_ways_is_rejected),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
