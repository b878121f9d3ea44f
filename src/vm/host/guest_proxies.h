/*
 * The proxies of one guest's runs, which stay on the host with the endpoints' keys. A guest asks
 * for them, and whatever it asks gets no more than its tenant may have.
 */
#pragma once

#include "cluster/transport/channel_mux.h"
#include "config/config.h"

typedef struct GuestProxy GuestProxy;

/* The first two are to be filled in, and the rest zeroed. */
typedef struct GuestProxies {
    const RunConfig *config;
    const Tenant *tenant;
    LIST_HEAD(, GuestProxy) list;
    atomic_size_t socket_count;
} GuestProxies;

/* For a LINK_PROXY. If there is no room, the guest finds its channel ended. */
void guest_proxies_open(GuestProxies *proxies, ChannelMux *mux, const Id *id);

/* Once their channels have ended. */
void guest_proxies_join(GuestProxies *proxies);
