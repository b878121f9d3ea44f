/* What a proxy is told as it starts. It holds keys, so it travels in a file in memory. */
#pragma once

#include <stdint.h>

#include "egress/upstream.h"
#include "model/endpoint.h"

typedef struct ProxySpec ProxySpec;

/* In a VM, has a thread answer on the socket as a proxy would. It takes the descriptor over. */
typedef struct ProxyStandIn {
    int (*start)(void *context, const ProxySpec *spec, int socket_fd, Error *err);
    void *context;
} ProxyStandIn;

struct ProxySpec {
    const char *install_folder;
    const StrList *allowed;
    const StrList *operators;
    bool has_any_public_host; /* beside those that are allowed, on the web's two ports */
    const StrList *endpoint_names;
    const Endpoints *endpoints;
    const char *upstream_proxy; /* or NULL */
    uint64_t max_bytes;
    const char *ca_path;   /* or NULL */
    bool is_for_session;   /* see proxy_finish() */
    ProxyStandIn stand_in; /* all zeroes outside a VM */
};

typedef struct ProxySettings {
    StrList allowed;   /* for this run */
    StrList operators; /* all that the operator allows: an address among them may be private */
    bool has_any_public_host;
    Endpoints endpoints; /* only this run's */
    Upstream upstream;
    uint64_t max_bytes;
} ProxySettings;

int proxy_settings_write(const ProxySpec *spec, int *ret_fd, Error *err);

/* They last as long as the process. */
int proxy_settings_read(int fd, ProxySettings *settings, Error *err);
