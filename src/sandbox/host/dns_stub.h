/*
 * The only name server that a sandbox can reach. Names of its own are in its /etc/hosts, so nearly
 * every question that arrives here is a security event. Every answer is "no such name".
 */
#pragma once

#include "base/strlist.h"
#include "model/security_event.h"

/*
 * Answers one waiting query, or returns false if there was none. Asking for an allowed host is no
 * event: that is only a client that ignores the proxy.
 */
bool dns_stub_serve(int socket_fd, const StrList *allowed_hosts, EventList *events);

/* Reads a query's name, in lower case. Returns where its question ends, or 0 if it has none. */
size_t dns_stub_parse(Bytes packet, Buffer *name);

bool dns_stub_is_foreign(const char *name);
