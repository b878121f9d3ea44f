#include "sandbox/host/dns_stub.h"

#include <ctype.h>
#include <fnmatch.h>
#include <netinet/in.h>
#include <string.h>

#include "model/host_rule.h"
#include "sandbox/layout.h"

enum {
    HEADER_BYTES = 12,
    TYPE_AND_CLASS_BYTES = 4,
    MAX_LABEL_BYTES = 63,
};

/* The sandbox's own names, and the reverse names of its own addresses. */
static const char *const own_names[] = {
    SANDBOX_HOSTNAME,
    "localhost",
    "*.localhost",
    "localhost.localdomain",
    "*.127.in-addr.arpa",
    "0.0.0.0.in-addr.arpa",
    "[01].0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.0.ip6.arpa",
};

bool dns_stub_is_foreign(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
        if (fnmatch(own_names[i], name, 0) == 0)
            return false;
    return true;
}

size_t dns_stub_parse(Bytes packet, Buffer *name)
{
    for (size_t at = HEADER_BYTES; at < packet.size;) {
        size_t length = (unsigned char)packet.data[at++];
        if (length == 0)
            return packet.size - at >= TYPE_AND_CLASS_BYTES ? at + TYPE_AND_CLASS_BYTES : 0;
        if (length > MAX_LABEL_BYTES || length > packet.size - at)
            return 0;

        buffer_append(name, bytes_of(name->size ? "." : ""));
        for (; length > 0; length--) {
            unsigned char letter = (unsigned char)packet.data[at++];
            buffer_printf(name, "%c", isgraph(letter) ? tolower(letter) : '?');
        }
    }
    return 0;
}

bool dns_stub_serve(int socket_fd, const StrList *allowed_hosts, EventList *events)
{
    /* After the id: a response with NXDOMAIN, one question and nothing else. */
    static const unsigned char no_such_name[] = { 0x85, 0x83, 0, 1, 0, 0, 0, 0, 0, 0 };
    AUTO(buffer_free) Buffer name = { 0 };
    struct sockaddr_in asker;
    socklen_t asker_size = sizeof(asker);
    char packet[512];

    ssize_t size = recvfrom(socket_fd, packet, sizeof(packet), MSG_DONTWAIT,
                            (struct sockaddr *)&asker, &asker_size);
    if (size < 0)
        return false;

    size_t end = dns_stub_parse((Bytes){ packet, (size_t)size }, &name);
    if (end == 0)
        return true;
    if (dns_stub_is_foreign(buffer_bytes(&name).data) &&
        !host_rules_mention(allowed_hosts, buffer_bytes(&name).data))
        event_add(events, EVENT_NETWORK, SOURCE_KERNEL, "looked up %s",
                  name.size ? name.data : "the root zone");

    memcpy(packet + 2, no_such_name, sizeof(no_such_name));
    sendto(socket_fd, packet, end, MSG_DONTWAIT, (struct sockaddr *)&asker, asker_size);
    return true;
}
