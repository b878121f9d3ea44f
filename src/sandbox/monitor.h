/*
 * Answers the system calls that the filter holds up for a look.
 *
 * A forbidden call is refused. A connection or a send is only noted and then goes ahead, to fail in
 * a network with no way out: a program that changes the address after the look gains nothing.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "sandbox/event.h"

/*
 * Answers one call, and returns -1. `listener_fd` must be readable. The call of sandbox/farewell.h
 * stays unanswered, and its exit status is returned.
 */
int monitor_serve(int listener_fd, EventList *events);

/* Whether an address is an IP address other than the sandbox's own. */
bool monitor_is_outside(const struct sockaddr_storage *address);
