/*
 * The status that a worker publishes each second. Its first line is JSON, in which `protocol`,
 * `id`, `host` and `version` keep their meaning in every version, so that a mismatch can be named.
 * After a discovery request or a change, its adverts follow.
 */
#pragma once

#include "base/json.h"
#include "cluster/protocol/env_advert.h"

#define HEARTBEAT_SUBJECT "cloche.workers"
#define DISCOVERY_SUBJECT "cloche.rollcall" /* it holds the caller's protocol */

typedef enum WorkerState {
    WORKER_READY,
    WORKER_DRAINING,
    WORKER_BROKEN,
    WORKER_GONE,
    WORKER_MISMATCHED,
} WorkerState;

typedef struct Heartbeat {
    Id id;
    char host[80];
    char version[32];
    char protocol[16];
    WorkerState state;
    char problem[1024]; /* why it is broken */
    char isolation[16];
    uint64_t slots;
    uint64_t busy;
    uint64_t max_sessions;
    uint64_t sessions;
    uint64_t jobs; /* that it has worked on */
    uint64_t cache_bytes;
    Sha256 stamp; /* of its adverts */
} Heartbeat;

/* `adverts` are as codec_adverts() has written them, or empty. */
void heartbeat_write(const Heartbeat *heartbeat, Bytes adverts, Buffer *out);

/* Leaves the adverts in `*message`. Returns false if it is no heartbeat. */
bool heartbeat_read(Bytes *message, Heartbeat *ret_heartbeat);

/* As an operator sees it. */
json_t *heartbeat_to_json(const Heartbeat *heartbeat);
