/*
 * Where a run's tool calls meet their results. The run goes on in a thread of its own, which asks
 * here and waits; the results come with a later request, on any connection.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "runner/runner.h"

typedef struct ToolExchange ToolExchange;

/* Those of one server. The first three fields are its own to set. */
typedef struct ToolExchanges {
    Runner *runner;
    void (*on_empty)(void *context);
    void *context;

    uint64_t capacity;
    pthread_mutex_t mutex;
    pthread_cond_t has_emptied;
    int drain_fd;
    LIST_HEAD(, ToolExchange) all;
    _Atomic uint64_t count;
} ToolExchanges;

int tool_exchanges_init(ToolExchanges *exchanges, uint64_t capacity, Error *err);

/* From now on, a caller has ten seconds for each answer. */
void tool_exchanges_drain(const ToolExchanges *exchanges);

/* Waits for the last to go. */
void tool_exchanges_destroy(ToolExchanges *exchanges);

/* Whoever answers the run's caller. */
typedef struct ToolListener {
    /* In the run's thread. It takes over [{"id", "name", "input"}]. */
    void (*on_calls)(void *context, json_t *calls);
    void (*free)(void *context); /* optional: when the last reference to the exchange goes */
    void *context;
    const char *realm; /* optional: the part of the tenant within which users' names hold */
} ToolListener;

/* Before admission. Fails with ERROR_BUSY if there are too many. */
int tool_exchange_new(ToolExchanges *exchanges, const RunRequest *request,
                      ToolExchange **ret_exchange, Error *err);

/* After it: makes the exchange the run's provider of tools. */
void tool_exchange_attach(ToolExchange *exchange, Run *run, ToolListener listener);

const ToolListener *tool_exchange_listener(const ToolExchange *exchange);
void tool_exchange_ref(ToolExchange *exchange);
void tool_exchange_unref(ToolExchange **reference); /* which may hold NULL */

typedef struct ToolResults {
    const char *tenant;
    const char *user; /* that the run must have, or NULL for any */
    Id run_id;
    json_t *results;   /* [{"id", and "output" or "error"}], one for each call */
    const char *realm; /* as `user` */
} ToolResults;

/*
 * Lets the run go on, and gives a reference. ERROR_NOT_FOUND means that no such run has tools here,
 * and ERROR_CONFLICT that it is not waiting. After ERROR_INVALID it waits as before.
 */
int tool_exchanges_submit(ToolExchanges *exchanges, const ToolResults *results,
                          ToolExchange **ret_exchange, Error *err);
