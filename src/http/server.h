/* The HTTP server: a thread for each connection, which reads a request whole and routes it. */
#pragma once

#include "http/router.h"

typedef struct Server Server;

/* What is served. */
typedef struct Api {
    const RouteTable *(*choose_routes)(const HttpRequest *http, const char *path);

    /* 429, unless its clients would not try again after that. */
    unsigned (*busy_status)(const Route *route);

    /* In place of auth_check(), for ACCESS_TOKEN and ACCESS_SANDBOX_ID. */
    int (*check_sandbox_access)(HttpRequest *http, const OriginPolicy *policy, Access access,
                                const Credentials *credentials, Error *err);

    /* Likewise for ACCESS_JWT. */
    int (*check_jwt_access)(HttpRequest *http, const OriginPolicy *policy,
                            const Credentials *credentials, Error *err);

    /* For BODY_FILE. The first sets http->upload. */
    int (*begin_upload)(HttpRequest *http, uint64_t announced_bytes, Error *err);
    int (*add_to_upload)(Upload *upload, Bytes chunk, Error *err);
    void (*free_upload)(Upload *upload);
} Api;

typedef struct ServerConfig {
    const Api *api;
    TaskManager *task_manager;
    Sessions *sessions;
    Metrics metrics;
    uint64_t client_timeout_ms;
    const char *certificate; /* in PEM; or NULL for plain HTTP */
    const char *private_key;
    OriginPolicy origin_policy;
    const JwtKeys *jwt_keys;
    void (*on_request_end)(void *context);
    void *context;
} ServerConfig;

/* Whether the two belong together, and TLS could be served with them. */
int server_check_certificate(const char *certificate, const char *private_key, Error *err);

/* Takes over *listener_fd. The config must outlast it. */
int server_start(const ServerConfig *config, int *listener_fd, Server **ret_server, Error *err);

/* Refuses new runs. Returns a descriptor that is readable once every admitted one is answered. */
int server_drain(Server *server);

void server_free(Server *server);
