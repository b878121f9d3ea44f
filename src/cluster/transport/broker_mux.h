/*
 * A process's address at the broker.
 *
 * It also keeps the time, by ticks that it sends to itself through the broker. So a peer's silence
 * counts only while that peer could have been reached.
 */
#pragma once

#include "cluster/transport/broker.h"
#include "cluster/transport/channel_mux.h"

enum { TICK_MS = 500 };

/* `is_outage`: there has been no tick for so long that every channel has been given up. */
typedef void (*TickHandler)(void *context, bool is_outage);

/* Free it in either case. */
int broker_mux_new(Broker *broker, const Id *address, TickHandler on_tick, void *context,
                   ChannelMux **ret_mux, Error *err);

/* After broker_close(). It has no channels left. */
void broker_mux_free(ChannelMux *mux);
