/* The workers that are alive, as their cards tell. It decides nothing but whether to take a run in.
 */
#pragma once

#include "cluster/protocol/heartbeat.h"
#include "cluster/transport/broker.h"

typedef struct Roster Roster;

/*
 * `isolation` is the setting: workers of another kind don't count. It returns once those that are
 * there have had `patience_ms` to answer. Free it in either case, after broker_close().
 */
int roster_new(Broker *broker, const char *isolation, int patience_ms, SlotsHandler on_slots,
               void *context, Roster **ret_roster, Error *err);
void roster_free(Roster *roster);

void roster_on_tick(Roster *roster, bool is_outage);

/* What a run needs of a worker. */
typedef struct Need {
    const char *environment; /* NULL for the workers' default */
    const char *isolation;   /* NULL until it has been chosen */
    const Tenant *tenant;
    const char *named_default; /* the service's --environment, or NULL */
    Sha256 mount_set;
    Language language;
    bool is_session;
} Need;

/* `wanted` is the request's environment, or NULL. */
Need roster_need(const RunConfig *config, const Tenant *tenant, const char *wanted,
                 Language language);

/*
 * Finds a worker that could take the run, and chooses the isolation. ERROR_INVALID for an
 * environment that none has ever had or that is closed to the tenant, and ERROR_NO_WORKER if none
 * is left. `ret_offer` may be NULL.
 */
int roster_find(Roster *roster, Need *need, Offer *ret_offer, Error *err);

Fleet roster_fleet(Roster *roster);

/* {"workers": [...]} and {"environments": [...]} */
json_t *roster_describe_workers(Roster *roster);
json_t *roster_describe_environments(Roster *roster, const Need *need);
