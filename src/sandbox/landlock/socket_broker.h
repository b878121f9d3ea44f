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

#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { SOCKET_TYPE_BITS = 0xf }; /* the others are flags */

/*
 * These two return what the call is to return, or -errno. The thread that calls any of the three
 * has the run's id for files. A NUL follows `address`.
 */
int switchboard_make_socket(int listener_fd, const struct seccomp_notif *call);
int switchboard_connect(int listener_fd, const struct seccomp_notif *call,
                        const struct sockaddr_un *address);

/* Whether the call's socket was asked for as a datagram socket. */
bool switchboard_is_datagram(const struct seccomp_notif *call);
