#include "base/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PORT = 65535 };

bool address_split(const char *address, char *ret_host, size_t host_size, long *ret_port)
{
    bool bracketed = *address == '[';
    const char *host = address + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : ":");

    if (length == 0 || length >= host_size || (bracketed && host[length] != ']'))
        return false;
    snprintf(ret_host, host_size, "%.*s", (int)length, host);

    const char *rest = host + length + bracketed;
    *ret_port = -1;
    if (*rest == '\0')
        return true;
    if (*rest++ != ':' || *rest == '\0' || rest[strspn(rest, "0123456789")] != '\0')
        return false;
    *ret_port = strtol(rest, NULL, 10);
    return *ret_port <= MAX_PORT;
}
