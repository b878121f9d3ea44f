/* The HTTP service: a thread for each connection, which reads a request whole and then routes it.
 */
#pragma once

#include "api/guard.h"
#include "api/janitor.h"
#include "api/telemetry.h"
#include "task/desk.h"

typedef struct Server Server;

typedef struct ServerConfig {
    Desk *desk;
    Telemetry *telemetry;
    uint64_t client_timeout_ms;
    const char *certificate; /* in PEM; or NULL for plain HTTP */
    const char *private_key;
    Guard guard;
    Janitor *janitor;
} ServerConfig;

/* Whether the two belong together, and TLS could be served with them. */
int server_check_identity(const char *certificate, const char *private_key, Error *err);

/* Takes over *listener_fd. The config must outlast it. */
int server_start(const ServerConfig *config, int *listener_fd, Server **ret_server, Error *err);

/* Refuses new runs. Returns a descriptor that is readable once every admitted one is answered. */
int server_drain(Server *server);

void server_free(Server *server);
