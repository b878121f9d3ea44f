/* Which user of this host is at the other end of a loopback TCP connection, as the kernel tells. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct Peer {
    int socket_fd; /* our end, which is borrowed */
    bool is_known;
    uid_t uid;
} Peer;

/*
 * Fills in `uid`, and after that asks the kernel no more. Fails for a peer that has closed its
 * socket, or whose user has no id in this user namespace.
 */
int peer_identify(Peer *peer, Error *err);
