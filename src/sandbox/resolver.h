/*
 * The only name server that a sandbox can reach. Names of its own are in its /etc/hosts, so nearly
 * every question that arrives here is a security event. Every answer is "no such name".
 */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "sandbox/event.h"

/* Answers one waiting query. Returns false if there was none. */
bool resolver_serve(int socket_fd, EventList *events);

/* Reads a query's name, in lower case. Returns where its question ends, or 0 if it has none. */
size_t resolver_parse(Bytes packet, Buffer *name);

bool resolver_is_foreign(const char *name);
