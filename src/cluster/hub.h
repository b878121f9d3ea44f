/*
 * A process's address at the broker, where the frames of all its lines arrive.
 *
 * It also keeps the time, by ticks that it sends to itself through the broker. So a peer's silence
 * counts only while that peer could have been heard.
 */
#pragma once

#include "cluster/broker.h"

enum { TICK_MS = 500 };

typedef struct Hub Hub;

/* `is_outage`: there has been no tick for so long that every line has been given up. */
typedef void (*TickHandler)(void *context, bool is_outage);

/* Free it in either case. */
int hub_new(Broker *broker, const Id *address, TickHandler on_tick, void *context, Hub **ret_hub,
            Error *err);

/* After broker_close(). It has no lines left. */
void hub_free(Hub *hub);
