/* The service's listening socket. */
#pragma once

#include "http/origin_check.h"

/*
 * Listens on HOST:PORT, where port 0 is any free one, and fills in the policy's host and port.
 * An address other than loopback needs a policy that has keys or accepts any Host.
 */
int listener_open(const char *address, OriginPolicy *policy, int *ret_fd, Error *err);
