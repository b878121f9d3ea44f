/* Where a sandbox has no network for the DNS stub to listen on, each asker gets a socket pair. */
#pragma once

#include "sandbox/host/dns_stub.h"

enum { MAX_DNS_CLIENTS = 32 };

/* All zeroes is none. */
typedef struct DnsClients {
    unsigned count; /* so far. Past the most at once, each takes the place of another. */
    int epoll_fd;
    int fds[MAX_DNS_CLIENTS];
} DnsClients;

/* Gives the asker's end, or -errno. */
int dns_clients_add(DnsClients *clients);

/* Readable while there is something to serve; or -1. */
int dns_clients_fd(const DnsClients *clients);

/* As dns_stub_serve(). */
bool dns_clients_serve(DnsClients *clients, const DnsStub *stub, EventList *events);

void dns_clients_free(DnsClients *clients);
