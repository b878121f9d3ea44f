#include "sandbox/host/dns_stub.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "sandbox/layout.h"

enum {
    HEADER_BYTES = 12,
    TYPE_AND_CLASS_BYTES = 4,
    MAX_LABEL_BYTES = 63,
    MAX_QUERY_BYTES = 512,
    MAX_NAMES = 4096,
};

enum {
    NO_ERROR = 0,
    SERVER_FAILURE = 2,
    NO_SUCH_NAME = 3,
};

/* 198.18.0.1, in a range that is kept for benchmarks. */
#define FIRST_ADDRESS 0xC6120001U

/* Each with the class of the Internet. */
static const Bytes ipv4_type = BYTES("\0\1\0\1");
static const Bytes ipv6_type = BYTES("\0\x1C\0\1");
static const Bytes pointer_type = BYTES("\0\x0C\0\1");

/* The sandbox's own names, and the reverse names of its own addresses. */
static const char *const own_names[] = {
    SANDBOX_HOSTNAME,
    "localhost",
    "*.localhost",
    "localhost.localdomain",
    "*.127.in-addr.arpa",
    "*.18.198.in-addr.arpa",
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

static struct in_addr address_at(size_t index)
{
    return (struct in_addr){ htonl(FIRST_ADDRESS + (uint32_t)index) };
}

static bool is_allowed_name(const DnsStub *stub, const char *name)
{
    HostRule rule;

    return host_rule_parse(name, &rule) && strcmp(rule.host, name) == 0 && *name != '*' &&
           host_rules_mention(stub->allowed_hosts, name);
}

/* An address that is itself among the allowed hosts is left out. */
static bool give_address(const DnsStub *stub, const char *name, struct in_addr *ret_address)
{
    char text[INET_ADDRSTRLEN];

    for (size_t i = 0; i < MAX_NAMES; i++) {
        *ret_address = address_at(i);
        if (i == stub->names->count) {
            inet_ntop(AF_INET, ret_address, text, sizeof(text));
            strlist_add(stub->names, host_rules_mention(stub->allowed_hosts, text) ? "" : name);
        }
        if (strcmp(stub->names->items[i], name) == 0)
            return true;
    }
    return false;
}

/* Gives the data of the record that `type` asks for, which may be none; or returns false. */
static bool find_own_record(const char *name, Bytes type, Bytes *ret_data)
{
    static const Bytes loopback = BYTES("\x7F\0\0\1");
    static const Bytes loopback6 = BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1");
    static const Bytes localhost = BYTES("\x09localhost\0");

    if (dns_stub_is_foreign(name))
        return false;
    if (bytes_ends_with(bytes_of(name), ".arpa")) {
        *ret_data = bytes_same(type, pointer_type) ? localhost : bytes_of("");
        return strcmp(name, "1.0.0.127.in-addr.arpa") == 0 || strncmp(name, "1.0.0.0.0.", 10) == 0;
    }
    if (bytes_same(type, ipv4_type))
        *ret_data = loopback;
    else if (bytes_same(type, ipv6_type) && strcmp(name, SANDBOX_HOSTNAME) != 0)
        *ret_data = loopback6;
    return true;
}

/* `query` ends with its question. An allowed name has an IPv4 address, and no other record. */
static void answer(const DnsStub *stub, Bytes query, const char *name, Buffer *reply)
{
    Bytes type = bytes_tail(query, TYPE_AND_CLASS_BYTES);
    Bytes data = bytes_of("");
    bool is_own = find_own_record(name, type, &data);
    int code = is_own || is_allowed_name(stub, name) ? NO_ERROR : NO_SUCH_NAME;
    struct in_addr address;

    if (!is_own && code == NO_ERROR && bytes_same(type, ipv4_type)) {
        code = give_address(stub, name, &address) ? NO_ERROR : SERVER_FAILURE;
        data = (Bytes){ (const char *)&address, sizeof(address) };
    }

    /* The query's id, the flags of a response, and the counts of questions and of records. */
    bool has_record = code == NO_ERROR && data.size;
    const unsigned char header[HEADER_BYTES] = {
        query.data[0], query.data[1], 0x85, 0x80 | code, 0, 1, 0, has_record,
    };
    buffer_append(reply, (Bytes){ (const char *)header, sizeof(header) });
    buffer_append(reply, bytes_skip(query, HEADER_BYTES));
    if (!has_record)
        return;

    /* The question's name, type and class; a minute to live; and the data with its size. */
    buffer_append(reply, bytes_of("\xC0\x0C"));
    buffer_append(reply, type);
    buffer_append(reply, (Bytes){ (const char[]){ 0, 0, 0, 60, 0, (char)data.size }, 6 });
    buffer_append(reply, data);
}

bool dns_stub_serve(const DnsStub *stub, int socket_fd, EventList *events)
{
    AUTO(buffer_free) Buffer name = { 0 };
    AUTO(buffer_free) Buffer reply = { 0 };
    struct sockaddr_in asker;
    socklen_t asker_size = sizeof(asker);
    char packet[MAX_QUERY_BYTES];

    ssize_t size = recvfrom(socket_fd, packet, sizeof(packet), MSG_DONTWAIT,
                            (struct sockaddr *)&asker, &asker_size);
    if (size < 0)
        return false;

    size_t end = dns_stub_parse((Bytes){ packet, (size_t)size }, &name);
    if (end == 0)
        return true;
    if (dns_stub_is_foreign(buffer_bytes(&name).data) &&
        !host_rules_mention(stub->allowed_hosts, buffer_bytes(&name).data))
        event_add(events, EVENT_NETWORK, SOURCE_KERNEL, "looked up %s",
                  name.size ? name.data : "the root zone");

    answer(stub, (Bytes){ packet, end }, buffer_bytes(&name).data, &reply);
    sendto(socket_fd, reply.data, reply.size, MSG_DONTWAIT | MSG_NOSIGNAL,
           (struct sockaddr *)&asker, asker_size <= sizeof(asker) ? asker_size : 0);
    return true;
}

static bool is_covered_as(const DnsStub *stub, const char *name, HostRule *target)
{
    snprintf(target->host, sizeof(target->host), "%s", name);
    return host_rules_cover(stub->allowed_hosts, target);
}

static bool find_by_ipv4(const DnsStub *stub, uint32_t network_order, HostRule *target)
{
    uint32_t address = ntohl(network_order);
    uint32_t index = address - FIRST_ADDRESS;

    if (index < stub->names->count && *stub->names->items[index]) {
        snprintf(target->host, sizeof(target->host), "%s", stub->names->items[index]);
        return true;
    }
    inet_ntop(AF_INET, &network_order, target->host, sizeof(target->host));
    if (address >> 24 != IN_LOOPBACKNET && address != INADDR_ANY)
        return host_rules_mention(stub->allowed_hosts, target->host);
    return strcmp(target->host, SANDBOX_PROXY) != 0 &&
           (host_rules_cover(stub->allowed_hosts, target) ||
            (address == INADDR_LOOPBACK && is_covered_as(stub, "localhost", target)));
}

bool dns_stub_find_target(const DnsStub *stub, const struct sockaddr_storage *address,
                          HostRule *ret_target)
{
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;

    *ret_target = (HostRule){ .port = ntohs(ipv4->sin_port) };
    if (ret_target->port == 0 || (address->ss_family != AF_INET && address->ss_family != AF_INET6))
        return false;
    if (address->ss_family == AF_INET)
        return find_by_ipv4(stub, ipv4->sin_addr.s_addr, ret_target);
    if (IN6_IS_ADDR_V4MAPPED(&ipv6->sin6_addr))
        return find_by_ipv4(stub, ipv6->sin6_addr.s6_addr32[3], ret_target);

    inet_ntop(AF_INET6, &ipv6->sin6_addr, ret_target->host, sizeof(ret_target->host));
    if (!IN6_IS_ADDR_LOOPBACK(&ipv6->sin6_addr))
        return host_rules_mention(stub->allowed_hosts, ret_target->host);
    return host_rules_cover(stub->allowed_hosts, ret_target) ||
           is_covered_as(stub, "localhost", ret_target);
}
