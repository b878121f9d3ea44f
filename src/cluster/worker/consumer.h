/* A worker's pulls: one order of each of its trades, whenever it has room for that. */
#pragma once

#include "cluster/protocol/env_advert.h"
#include "cluster/transport/job_queue.h"

typedef struct Intake Intake;

typedef struct Appetite {
    bool for_runs;
    bool for_sessions;
} Appetite;

/* The first is asked before each pull. The second gets an order, and the subject for replies. */
typedef struct IntakeHooks {
    Appetite (*appetite)(void *context);
    void (*on_order)(void *context, const Order *order, const char *reply);
    void *context;
} IntakeHooks;

/* Free it in either case, after broker_close(). */
int intake_new(Broker *broker, const Id *address, IntakeHooks hooks, Intake **ret_intake,
               Error *err);
void intake_free(Intake *intake);

/* These two are for one thread. The second sets up what is new, or what the broker has forgotten.
 */
void intake_set_trades(Intake *intake, const char *isolation, const Offers *offers);
int intake_mend(Intake *intake, Error *err);

/* Call it when there may be more room. */
void intake_pull(Intake *intake);
