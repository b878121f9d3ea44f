/* The service's listening socket. */
#pragma once

#include "http/origin_check.h"

/*
 * Listens on HOST:PORT, where port 0 is any free one, and fills in the guard's host and port. Only
 * a guard that has keys or accepts any Host may be on an address other than loopback.
 */
int listener_open(const char *address, OriginPolicy *origin_policy, int *ret_fd, Error *err);
