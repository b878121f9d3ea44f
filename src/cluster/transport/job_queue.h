/*
 * The JetStream work queue. An order only says which service has work, and of what kind. The work
 * itself goes over a line, once a worker has pulled the order and called.
 */
#pragma once

#include "cluster/transport/broker.h"

/* Orders that the same workers can take. Each has one durable consumer, of this name. */
typedef struct Trade {
    char name[48];
} Trade;

typedef struct Order {
    Trade trade;
    Id service;
    Id id;
} Order;

/* `mount_set` is as mount_set_of() gives it. */
Trade trade_of(const char *isolation, bool is_session, const char *environment,
               const char *mount_set);
bool trade_is_of_sessions(const Trade *trade);

/* Makes the stream and the trade's consumer, unless they are there. */
int trade_establish(Broker *broker, const Trade *trade, Error *err);

/* Asks for one order. If none has come within `patience_ms`, the broker sends status 408. */
void trade_pull(Broker *broker, const Trade *trade, const char *inbox, unsigned patience_ms);

/* Does nothing if it is there already, so a service repeats this until a worker calls. */
void order_place(Broker *broker, const Order *order);
void order_withdraw(Broker *broker, const Order *order);

bool order_parse(const char *subject, Order *ret_order);

/* What a worker says to an order's reply subject. Without the first, it goes to another in 3 s. */
#define ORDER_IN_PROGRESS "+WPI"
#define ORDER_DONE "+ACK"
#define ORDER_DECLINED "-NAK"
