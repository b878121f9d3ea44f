/*
 * What the bodies of requests may take of the service's memory and disk.
 *
 * While a body arrives it is one block, which base/spool.h may keep on the disk. To parse it and
 * record its run takes several times its size, so large ones take turns at that. Afterwards its
 * large strings can be on the disk again, and only the small ones count, until it is answered.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum { SMALL_BODY_BYTES = 65536 };

typedef enum BodyPool { BODY_POOL_RECEIVED, BODY_POOL_PARSED, BODY_POOL_COUNT } BodyPool;

typedef struct BodyClaim BodyClaim;

typedef uint64_t (*TenantCounter)(const void *context);

typedef struct BodyBudget {
    uint64_t memory_bytes; /* for those that are being parsed, and as much again for the rest */
    TenantCounter count_tenants; /* it may be slow, so it is asked only where it decides */
    const void *context;
    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    uint64_t parsing_bytes;
    uint64_t next_ticket;
    uint64_t now_serving;
    LIST_HEAD(, BodyClaim) claims;

    /* A record can be as large as its request, and is on the heap until it has become JSON. */
    pthread_mutex_t record_mutex;
} BodyBudget;

/* The first two fields are the caller's to set. */
struct BodyClaim {
    BodyBudget *budget;
    const char *tenant;
    bool is_listed;
    uint64_t bytes[BODY_POOL_COUNT];
    uint64_t parsing_bytes;
    LIST_ENTRY(BodyClaim) link;
};

void body_budget_init(BodyBudget *budget, uint64_t memory_bytes, TenantCounter count_tenants,
                      const void *context);

/* These two return false if there is no room. A small body always has some. */
bool body_claim_receive(BodyClaim *claim, uint64_t total_bytes);
bool body_claim_begin_parsing(BodyClaim *claim, uint64_t bytes, uint64_t json_values);

/* Once its run or task has been admitted. It may be called again. */
void body_claim_end_parsing(BodyClaim *claim);

void body_claim_release(BodyClaim *claim);
