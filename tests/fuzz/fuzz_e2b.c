/* What E2B's clients send: a Connect envelope, and the network settings in a request. */
#include "api/compat/e2b/connect_stream.h"
#include "api/compat/e2b/network.h"
#include "fuzz.h"

static void envelope(Bytes input)
{
    HttpRequest http = { 0 };
    json_auto_t *body = NULL;
    Error err;

    buffer_append(&http.body, input);
    if (connect_stream_parse(&http, &body, &err) < 0)
        assert(err.kind == ERROR_INVALID && *err.message);
    else
        assert(json_is_object(body));
    buffer_free(&http.body);
}

static bool allows_all(const json_t *body)
{
    const json_t *allowed = json_object_get(json_object_get(body, "network"), "allowOut");

    for (size_t i = 0; i < json_array_size(allowed); i++)
        if (bytes_equal(json_to_bytes(json_array_get(allowed, i)), "0.0.0.0/0"))
            return true;
    return false;
}

/* This tenant may reach no host, so no request may get one. The default hosts need a runner. */
static void network(Bytes input)
{
    static const RunConfig config = { 0 };
    AUTO(session_options_free) SessionOptions options = session_options_new();
    HttpRequest http = { .config = &config, .tenant = "tenant" };
    json_auto_t *body = NULL;
    Error err;

    if (json_parse_request(input, &body, &err) < 0 || allows_all(body))
        return;
    json_object_set_new(body, "allow_internet_access", json_false());
    if (e2b_network_read_options(&http, body, &options, &err) < 0)
        assert(*err.message);
    else
        assert(options.request.allowed_hosts.count == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { envelope, network };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
