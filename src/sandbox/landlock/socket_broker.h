/*
 * The sockets of a run that has no network namespace.
 *
 * Seccomp can't read an address, and a call that is let through after a look may by then have
 * another address, or another socket. So no call that could reach anything is let through:
 *
 * - The run can't make a datagram socket. Then the address of a send means nothing.
 * - For any IP socket it gets an IPv4 TCP socket, on a device that does not exist.
 * - It never connects. Cloche connects a new Unix socket, and puts that in the place of the run's:
 *   to a socket file of the run's own, which its loopback and the proxy are too, or to the DNS
 * stub.
 */
#pragma once

#include "sandbox/host/seccomp_notify.h"

enum { SOCKET_TYPE_BITS = 0xf }; /* the others are flags */

/* See IsolationMode. The thread that calls these has the run's id for files. */
SocketKind socket_broker_kind(const StoppedCall *call);
int socket_broker_answer(const StoppedCall *call);
int socket_broker_connect_to_proxy(const StoppedCall *call, Bytes head);
