/*
 * Restarts the socket calls that a signal has interrupted while the filter had stopped them.
 *
 * Such a call fails with EINTR though it has not begun, even one that could never have waited.
 * Python takes that for a connection under way. The kernel has no way to stop a call that a handled
 * signal can't end, so the C library's functions are wrapped, in cloche-restart.so or, without
 * namespaces, in cloche-redirect.so.
 *
 * After EINTR, the call is made once more, with signals blocked and without waiting. Only if it
 * would have had to wait does the EINTR stand, as it would outside a sandbox.
 */
#pragma once

#include <sys/socket.h>

int restart_connect(int fd, const struct sockaddr *address, socklen_t size);
