/* HOST, HOST:PORT and [IPV6]:PORT, as people and headers write them. */
#pragma once

#include <netdb.h>
#include <stdbool.h>
#include <stddef.h>

/* `ret_port` is -1 if there is none. */
bool address_split(const char *address, char *ret_host, size_t host_size, long *ret_port);

/* For AUTO(). */
static inline void addresses_free(struct addrinfo **addresses)
{
    if (*addresses)
        freeaddrinfo(*addresses);
}
