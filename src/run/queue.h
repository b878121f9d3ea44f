/* Every run that has been admitted and is not finished: a few at work, the rest in line. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/id.h"

typedef struct Ticket {
    Id id;
    const char *tenant;
    int cancel_fd; /* readable once it has been cancelled */
    int turn_fd;   /* readable once it may start; -1 if it never had to wait */
    bool at_work;
    TAILQ_ENTRY(Ticket) link;
} Ticket;

typedef struct Queue {
    pthread_mutex_t mutex;
    pthread_cond_t someone_left;
    TAILQ_HEAD(, Ticket) tickets; /* in order of arrival, so those at work come first */
    uint64_t count;
    uint64_t workers;
    uint64_t capacity;
} Queue;

void queue_init(Queue *queue, uint64_t workers, uint64_t max_waiting);
void queue_destroy(Queue *queue);

/* Fails with EAGAIN when the line is full. The ticket must stay where it is until it has left. */
int queue_join(Queue *queue, Ticket *ticket, Error *err);

/* First come, first served. Returns 0 or -ECANCELED. */
int queue_wait(const Ticket *ticket, const Cancel *cancel);

void queue_leave(Queue *queue, Ticket *ticket);

/* Cancels one run and waits for it to leave. Returns false if it is not here. */
bool queue_cancel(Queue *queue, const char *tenant, const Id *id);
void queue_cancel_all(Queue *queue);
