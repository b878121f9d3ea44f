/* What a virtual machine's guest sends to the service. */
#include <sys/socket.h>

#include "base/file.h"
#include "fuzz.h"
#include "vm/protocol/link.h"
#include "vm/protocol/proxy_tunnel.h"

static void on_message(void *bytes_left, const char *subject, Bytes body)
{
    size_t *left = bytes_left;
    Id id;

    assert(strlen(subject) + body.size < *left);
    *left -= strlen(subject) + body.size;
    assert(!link_read_id(body, &id) || bytes_starts_with(body, id.text));
}

static void stream(Bytes input)
{
    size_t left = input.size;
    Link *link;
    int fds[2];
    Error err;

    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);
    assert(link_new(fds[0], true, (LinkHandler){ on_message, &left }, &link, &err) == 0);

    AUTO_CLOSE int guest_fd = fds[1];
    assert(file_write_fd(guest_fd, input) == 0 && shutdown(guest_fd, SHUT_WR) == 0);
    while (link_serve(link, CANCEL_NEVER, 0, &err) == 0)
        continue;
    assert(err.kind == ERROR_HUNG_UP || err.kind == ERROR_PROTOCOL);
    link_free(link);
}

static void tunnel(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(tunnel_settings_free) TunnelSettings settings = { 0 };

    codec_tunnel_settings(&codec, &settings);
    assert(settings.allowed.count + settings.endpoints.count <= input.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { stream, tunnel };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
