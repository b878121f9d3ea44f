/*
 * The sockets of a run that has no network namespace.
 *
 * Seccomp can't read an address, and a call that is let through after a look may by then have
 * another address, or another socket. So no call that could reach anything is let through:
 *
 * - The run can't make a datagram socket. Then the address of a send means nothing.
 * - For any IP socket it gets an IPv4 TCP socket, on a device that does not exist.
 * - It never connects. To a socket file of its own, Cloche connects a new socket, and puts that in
 *   the place of the run's.
 */
#pragma once

#include "sandbox/isolation.h"

enum { SOCKET_TYPE_BITS = 0xf }; /* the others are flags */

/*
 * Returns what the call is to return, -errno or CALL_GOES_AHEAD. The thread that calls either
 * function has the run's id for files. `address` ends with a NUL.
 */
int socket_broker_answer(int listener_fd, const struct seccomp_notif *call,
                         const struct sockaddr_storage *address);

/* Whether the call's socket was asked for as a datagram socket. */
bool socket_broker_is_datagram(const struct seccomp_notif *call);
