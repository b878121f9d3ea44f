/*
 * A process's address at the broker, where the frames of all its lines arrive.
 *
 * It also keeps the time, by ticks that it sends to itself through the broker. So a peer's silence
 * counts only while that peer could have been heard.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "cluster/transport/broker.h"

/* A frame goes to cloche.to.ADDRESS.KIND.ORDER.TOKEN. */
#define FRAME_PREFIX "cloche.to."

enum {
    TICK_MS = 500,
    HUB_BUCKETS = 256,
};

/* The token is the worker's, and tells two calls about one order apart. */
typedef struct Peer {
    Id address;
    Id token;
} Peer;

typedef struct Endpoint Endpoint;

/* Each is called with the hub's lock held. If either of the first two refuses, the sender is told.
 */
typedef struct EndpointOps {
    bool (*on_call)(Endpoint *endpoint, const Peer *caller);
    bool (*on_frame)(Endpoint *endpoint, Bytes kind, Bytes bytes);
    void (*on_tick)(Endpoint *endpoint);
    void (*end)(Endpoint *endpoint); /* without a word to the peer */
} EndpointOps;

/* What the hub knows of a line. */
struct Endpoint {
    const EndpointOps *ops;
    Id order;
    Peer peer; /* empty until there has been a call */
    LIST_ENTRY(Endpoint) link;
};

/* `is_outage`: there has been no tick for so long that every line has been given up. */
typedef void (*TickHandler)(void *context, bool is_outage);

typedef struct Hub {
    Broker *broker;
    Id address;
    TickHandler on_tick;
    void *context;
    pthread_t timekeeper;
    int stop_fd;

    pthread_mutex_t mutex; /* guards the endpoints too */
    uint64_t last_tick_ms;
    LIST_HEAD(Bucket, Endpoint) buckets[HUB_BUCKETS];
} Hub;

/* Free it in either case. */
int hub_new(Broker *broker, const Id *address, TickHandler on_tick, void *context, Hub **ret_hub,
            Error *err);

/* After broker_close(). It has no lines left. */
void hub_free(Hub *hub);

/* It stays until it is taken off its list. */
void hub_add(Hub *hub, Endpoint *endpoint);

/* `bounce` is where the broker says that nobody is there, or NULL. */
void hub_send(const Hub *hub, const Peer *peer, const Id *order, const char *kind,
              const char *bounce, Bytes body);
