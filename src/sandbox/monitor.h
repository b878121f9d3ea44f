/*
 * Answers the system calls that the filter holds up for a look.
 *
 * A forbidden call is refused. A connection or a send is only noted and then goes ahead, to fail in
 * a network with no way out: a program that changes the address after the look gains nothing.
 * For a run in a lot, which has the host's network, see sandbox/landlock/socket_broker.h.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "sandbox/event.h"
#include "sandbox/farewell.h"

/*
 * Answers one call, unless it is a farewell: then it returns true. `listener_fd` must be readable,
 * and `lot_id` is 0 for a run with namespaces.
 */
bool monitor_serve(int listener_fd, uid_t lot_id, EventList *events, Farewell *ret_farewell);

/* Whether a call is still waiting for its answer. */
bool monitor_holds(int listener_fd, uint64_t call_id);

/* Whether an address is an IP address other than the sandbox's own. */
bool monitor_is_outside(const struct sockaddr_storage *address);
