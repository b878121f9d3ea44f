/* One end of a carrier of messages, where the frames of all its channels arrive. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "cluster/transport/subject.h"

/* A frame goes to cloche.to.ADDRESS.KIND.JOB.TOKEN. */
#define FRAME_PREFIX "cloche.to."

enum { MUX_BUCKETS = 256 };

/* The token is the worker's, and tells two calls about one job apart. */
typedef struct Peer {
    Id address;
    Id token;
} Peer;

typedef struct MuxEntry MuxEntry;

/* Called with the multiplexer's lock held. If one of the first two refuses, the sender is told. */
typedef struct MuxEntryOps {
    bool (*on_call)(MuxEntry *entry, const Peer *caller);
    bool (*on_frame)(MuxEntry *entry, Bytes kind, Bytes bytes);
    void (*on_tick)(MuxEntry *entry);
    void (*end)(MuxEntry *entry); /* without telling the peer */
    void (*on_outage)(MuxEntry *entry);
} MuxEntryOps;

/* What the multiplexer knows of a channel. */
struct MuxEntry {
    const MuxEntryOps *ops;
    Id job;
    Peer peer; /* empty until there has been a call */
    LIST_ENTRY(MuxEntry) link;
};

typedef struct Carrier {
    void (*send)(void *context, const char *subject, const char *bounce, Bytes body);
    bool (*is_connected)(void *context); /* NULL if it never comes back once it has gone */
    void *context;
} Carrier;

typedef struct ChannelMux {
    Carrier carrier;
    Id address;
    atomic_uint users;

    pthread_mutex_t mutex; /* guards the entries too */
    LIST_HEAD(Bucket, MuxEntry) buckets[MUX_BUCKETS];
} ChannelMux;

/* It lasts until its maker and each of its channels have released it. */
ChannelMux *mux_new(const Id *address, Carrier carrier);
void mux_release(ChannelMux *mux);

/* For each frame that the carrier brings. */
void mux_receive(ChannelMux *mux, const char *subject, Bytes body);

/* A carrier that can lose frames has the channels count silence by this. An outage ends them. */
void mux_tick(ChannelMux *mux, bool is_outage);

/* Ends every channel, and lets go of the carrier. */
void mux_disconnect(ChannelMux *mux);
bool mux_is_connected(const ChannelMux *mux);

/* It stays until it is taken off its list, and mux_release() is called for it. */
void mux_add(ChannelMux *mux, MuxEntry *entry);

/* `bounce` is where the broker says that nobody is there, or NULL. */
void mux_send(const ChannelMux *mux, const Peer *peer, const Id *job, const char *kind,
              const char *bounce, Bytes body);
