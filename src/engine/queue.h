/*
 * The run queue: every run that has been admitted and is not finished, at work or waiting. Each
 * tenant has a subqueue of its own, first come, first served, and the subqueues take turns.
 */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "base/id.h"
#include "model/tenant.h"

typedef struct TenantQueue TenantQueue;
typedef struct ConcurrencyGroup ConcurrencyGroup;
typedef struct Queue Queue;

typedef struct QueueEntry {
    Id id;
    const char *tenant;
    const char *user;       /* or NULL */
    const Id *session;      /* or NULL; entries of one session work singly, and in order */
    const char *group_name; /* see queue_bound_group(); or NULL */
    TenantWeights share;
    bool may_exceed_queue; /* only its tenant's own bound keeps it out */
    bool may_park;
    uint64_t tenants; /* how many could call; if several, slots are kept free for the others */

    int cancel_fd; /* readable once it has been cancelled */
    int turn_fd;   /* readable once it may start; -1 if it never has to wait */
    bool at_work;
    bool has_slot;
    bool is_parked;
    bool has_been_parked;
    Queue *queue; /* NULL until it has joined */
    TenantQueue *subqueue;
    ConcurrencyGroup *group; /* or NULL */
    TAILQ_ENTRY(QueueEntry) link;
} QueueEntry;

typedef struct QueueLoad {
    uint64_t at_work;
    uint64_t waiting;
    uint64_t parked;
} QueueLoad;

struct Queue {
    pthread_mutex_t mutex;
    pthread_cond_t someone_left;
    TAILQ_HEAD(, TenantQueue) subqueues; /* the one that was served last is last */
    uint64_t subqueue_count;
    ConcurrencyGroup *groups;
    QueueLoad load;
    uint64_t
        bounded_waiting; /* without those that may exceed it, which must not crowd others out */
    uint64_t workers;
    uint64_t max_waiting;
    uint64_t tenants;

    /*
     * When the queue stalls, up to so many runs that may exceed it go on without their slots, so
     * that a few which hang don't keep short ones waiting until their callers give up.
     */
    uint64_t extra_workers;
    uint64_t extras;
    uint64_t last_start_ms;
};

void queue_init(Queue *queue, uint64_t workers, uint64_t max_waiting);
void queue_destroy(Queue *queue);

/*
 * Fails with ERROR_BUSY when the queue is full, unless others have filled it: a tenant always has
 * room for its part. The entry must stay where it is until it has left.
 */
int queue_join(Queue *queue, QueueEntry *entry, Error *err);

/* Returns 0 or -ERROR_CANCELLED. */
int queue_wait(const QueueEntry *entry, const Cancel *cancel);

/* One that is at work gives its slot up, but keeps its place in its session and can be cancelled.
 */
void queue_park(QueueEntry *entry);

/* It then waits as queue_wait() does, ahead of its tenant's runs that have not begun. */
int queue_resume(QueueEntry *entry, const Cancel *cancel);

void queue_leave(Queue *queue, QueueEntry *entry);
QueueLoad queue_load(Queue *queue);
QueueLoad queue_load_of(Queue *queue, const char *tenant);

/*
 * Bounds how many of the entries that name this group may be at work, while others pass them.
 * Those that are at work go on, even if they are then too many.
 */
void queue_bound_group(Queue *queue, const char *name, uint64_t workers);

/* Cancels one run and waits for it to leave. Returns false if it is not here. */
bool queue_cancel(Queue *queue, const char *tenant, const Id *id);

/* These two do not wait. */
void queue_cancel_session(Queue *queue, const Id *session);
void queue_cancel_all(Queue *queue);
