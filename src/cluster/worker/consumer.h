/* A worker's pulls: one job of each of its job classes, whenever it has room for that. */
#pragma once

#include "cluster/protocol/env_advert.h"
#include "cluster/transport/job_queue.h"

typedef struct Consumer Consumer;

typedef struct Capacity {
    bool for_runs;
    bool for_sessions;
} Capacity;

/* The first is asked before each pull. The second gets a job, and the subject for replies. */
typedef struct ConsumerHooks {
    Capacity (*capacity)(void *context);
    void (*on_job)(void *context, const Job *job, const char *reply);
    void *context;
} ConsumerHooks;

/* Free it in either case, after broker_close(). */
int consumer_new(Broker *broker, const Id *address, ConsumerHooks hooks, Consumer **ret_consumer,
                 Error *err);
void consumer_free(Consumer *consumer);

/* These two are for one thread. The second sets up what is new, or what the broker has forgotten.
 */
void consumer_set_job_classes(Consumer *consumer, const char *isolation, const EnvAdverts *adverts);
int consumer_mend(Consumer *consumer, Error *err);

/* Call it when there may be more room. */
void consumer_pull(Consumer *consumer);
