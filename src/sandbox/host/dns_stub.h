/*
 * The only name server that a sandbox can reach. An allowed host gets a synthetic address, which
 * leads nowhere and only stands for its name: nothing is looked up outside. The sandbox's own names
 * lead to its loopback, and any other question is a security event.
 */
#pragma once

#include "model/host_rule.h"
#include "model/security_event.h"

typedef struct DnsStub {
    const StrList *allowed_hosts;
    StrList *names; /* those that have an address, in its order */
} DnsStub;

/* Answers one waiting query, or returns false if there was none. */
bool dns_stub_serve(const DnsStub *stub, int socket_fd, EventList *events);

/*
 * What a program means by an address, if that is an allowed host, on whichever port. A loopback
 * address is the sandbox's own, but for the ports that are allowed.
 */
bool dns_stub_find_target(const DnsStub *stub, const struct sockaddr_storage *address,
                          HostRule *ret_target);

/* Reads a query's name, in lower case. Returns where its question ends, or 0 if it has none. */
size_t dns_stub_parse(Bytes packet, Buffer *name);

bool dns_stub_is_foreign(const char *name);
