/* The connection to NATS. It reconnects by itself, and whatever is sent meanwhile may be lost. */
#pragma once

#include <nats/nats.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "cluster/transport/subject.h"
#include "config/config.h"

/* The version of all messages between a service and a worker. Any change takes a new one. */
#define PROTOCOL "2"

/* It lasts until its handler returns. */
typedef struct NatsMessage {
    const char *subject;
    const char *reply; /* or NULL */
    Bytes body;
    const char *status; /* NULL unless it is the broker's own reply, such as "408" */
} NatsMessage;

typedef void (*MessageHandler)(void *context, const NatsMessage *incoming);

typedef struct Listener {
    natsSubscription *subscription;
    MessageHandler handler;
    void *context;
    sem_t done;
} Listener;

typedef struct Broker {
    const RunConfig *config;
    natsConnection *connection;
    jsCtx *jetstream;
    Listener listeners[4]; /* a process subscribes to no more subjects */
    size_t listener_count;
    atomic_bool is_closed;
} Broker;

/* `role` is for the broker's list of its clients. */
int broker_connect(const RunConfig *config, const char *role, Broker **ret_broker, Error *err);

/* Each handler is called in a thread of its own, in the order of arrival. */
int broker_listen(Broker *broker, const char *subject, MessageHandler handler, void *context,
                  Error *err);

/* `reply` may be NULL. */
void broker_send(Broker *broker, const char *subject, const char *reply, Bytes body);

/* Waits, though not long, until the broker has dealt with all that was sent. */
void broker_flush(Broker *broker);
bool broker_is_connected(Broker *broker);

/* Fails with libnats's last error in this thread. */
int broker_error(natsStatus status, Error *err);

/* No handler runs after this. Sending is still harmless. */
void broker_close(Broker *broker);
void broker_free(Broker *broker);
