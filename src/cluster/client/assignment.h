/* A run's or a session's hold on a worker: how it gets one, and what follows when that is lost. */
#pragma once

#include <stdatomic.h>

#include "cluster/client/worker_registry.h"
#include "cluster/protocol/rpc.h"
#include "cluster/transport/job_queue.h"

/* The remote back end, which a service's bookings share. */
typedef struct Office {
    Backend backend;
    const RunConfig *config;
    Id address;
    Broker *broker;
    Hub *hub;
    Roster *roster;
    atomic_uint_fast64_t losses;
} Office;

typedef struct Booking {
    Office *office;
    Need need;
    Order order;
    Line *line; /* NULL unless the order has been placed */
    bool has_worker;
    unsigned losses;
    const char *unrepeatable; /* why the run can't start again, or NULL */
} Booking;

/* The need has been met once by the roster, and so names an environment and an isolation. */
Booking booking_new(Office *office, const Need *need);
void booking_close(Booking *booking);

/*
 * Unless it has a worker, waits until one has pulled its order, or until none is left that could.
 * From then on, and until the next call of this, the line heeds the cancel.
 */
int booking_secure(Booking *booking, const Cancel *cancel, Error *err);

/* For one call of the vtable, and then for the worker's next letter about a run with those limits.
 */
uint64_t booking_deadline(const Limits *limits);
int booking_receive(Booking *booking, const Limits *limits, uint64_t deadline_ms, Letter *letter,
                    Error *err);

/* Every status of the conversation goes through this, which decides what the loss of a line means.
 */
int booking_settle(Booking *booking, int status, Error *err);
