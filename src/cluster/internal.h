/* What the hub and its lines know of each other. The hub's mutex guards all of it. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "cluster/line.h"

/* A frame goes to cloche.to.ADDRESS.KIND.ORDER.TOKEN. */
#define FRAME_PREFIX "cloche.to."

enum {
    WORD_KIND = 3,
    WORD_ORDER,
    WORD_TOKEN,
};

enum { HUB_BUCKETS = 256 };

/* The token is the worker's, and tells two calls about one order apart. */
typedef struct Peer {
    Id address;
    Id token;
} Peer;

/* Each direction is a stream of bytes, and these count from its beginning. */
typedef struct Flow {
    Buffer outbox; /* from `confirmed` on */
    uint64_t confirmed;
    uint64_t sent;
    uint64_t interrupted;

    Buffer inbox; /* from `consumed` on */
    uint64_t consumed;
    uint64_t reported;
    uint64_t peer_interrupted;
    uint64_t letter_end; /* of the last that was given out */
    bool has_asked_again;

    unsigned quiet_ticks;
    unsigned unanswered_pings;
    bool has_ended;
} Flow;

struct Line {
    Hub *hub;
    Id order;
    Peer peer;      /* empty until there has been a call */
    Peer successor; /* who has called since the peer fell silent */
    Flow flow;
    bool is_awaited;
    int wake_fd;
    int interrupt_fd; /* -1 at a service's end */
    bool is_interrupted;
    LIST_ENTRY(Line) link;

    /* The user's own, which need no lock. */
    Buffer held;
    size_t held_used;
    Cancel heeded;
    uint64_t give_up_ms; /* 0 until that has fired */
};

struct Hub {
    Broker *broker;
    Id address;
    TickHandler on_tick;
    void *context;
    pthread_t timekeeper;
    int stop_fd;

    pthread_mutex_t mutex;
    uint64_t last_tick_ms;
    LIST_HEAD(Bucket, Line) buckets[HUB_BUCKETS];
};

struct Bucket *hub_bucket(Hub *hub, const Id *order);

/* `bounce` is where the broker says that nobody is there, or NULL. */
void hub_send(const Hub *hub, const Peer *peer, const Id *order, const char *kind,
              const char *bounce, Bytes body);

void line_on_frame(Line *line, Bytes kind, Bytes bytes);
void line_on_tick(Line *line);

/* Returns whether the caller may have the order. */
bool line_on_call(Line *line, const Peer *caller);

/* Without a word to the peer. */
void line_end(Line *line);
