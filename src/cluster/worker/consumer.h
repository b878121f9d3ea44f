/* Pulls jobs from the work queue: one of each job class, whenever the worker has room for it. */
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

/* For one thread only. The second sets up what is new, or what the broker has lost. */
void consumer_set_job_classes(Consumer *consumer, const char *isolation, const EnvAdverts *adverts);
int consumer_establish(Consumer *consumer, Error *err);

/* Call it when there may be more room. */
void consumer_pull(Consumer *consumer);
