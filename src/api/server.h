/* The HTTP service: a thread for each connection, which reads a request whole and then routes it.
 */
#pragma once

#include "api/guard.h"
#include "task/desk.h"

typedef struct Server Server;

/* Takes over *listener_fd. */
int server_start(Desk *desk, const Guard *guard, int *listener_fd, Server **ret_server, Error *err);

/* Refuses new runs. Returns a descriptor that is readable once every admitted one is answered. */
int server_drain(Server *server);

void server_free(Server *server);
