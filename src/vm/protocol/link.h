/*
 * The one stream of bytes between the service and a guest: a socket on the host, and a virtio port
 * in the guest. It carries the frames of their channels, and these messages of its own.
 */
#pragma once

#include "base/cancel.h"
#include "cluster/transport/channel_mux.h"

#define LINK_READY "ready"     /* from the guest, once it takes jobs */
#define LINK_PING "ping"       /* with the host's time; the guest sends it back */
#define LINK_RUN "run"         /* with the id of a channel that the guest is to call */
#define LINK_SESSION "session" /* likewise */
#define LINK_PROXY "proxy"     /* from the guest, with the id of a channel that it has joined */

/* Neither end needs an address of its own. */
#define LINK_ADDRESS (&(const Id){ "00000000000000000000000000000000" })

typedef struct Link Link;

typedef struct LinkHandler {
    void (*on_message)(void *context, const char *subject, Bytes body);
    void *context;
} LinkHandler;

/*
 * It takes the descriptor over. A wary end reads nothing while much is waiting to be written, so
 * the other can't make it pile up answers. Only one may be wary, or each could wait for the other.
 */
int link_new(int fd, bool is_wary, LinkHandler handler, Link **ret_link, Error *err);

/* Ends its channels. */
void link_disconnect(Link *link);
void link_free(Link *link);

ChannelMux *link_mux(const Link *link);

/* In any thread. It does not wait. */
void link_send(Link *link, const char *subject, Bytes body);

/* In any thread. Makes link_serve() return. */
void link_wake(Link *link);

/* Waits once, moves what it can and hands out what has come. ERROR_CANCELLED leaves it intact. */
int link_serve(Link *link, const Cancel *cancel, int timeout_ms, Error *err);

bool link_read_id(Bytes body, Id *ret_id);
