/* The live workers, as their heartbeats describe them. It decides only whether to admit a run. */
#pragma once

#include "cluster/client/requirements.h"
#include "cluster/protocol/heartbeat.h"
#include "cluster/transport/broker.h"

typedef struct WorkerRegistry WorkerRegistry;

/*
 * `isolation` is the setting: workers of another kind don't count. It returns once those that are
 * there have had `timeout_ms` to answer. Free it in either case, after broker_close().
 */
int worker_registry_new(Broker *broker, const char *isolation, int timeout_ms,
                        SlotsHandler on_slots, void *context, WorkerRegistry **ret_registry,
                        Error *err);
void worker_registry_free(WorkerRegistry *registry);

/* A TickHandler, whose context is the registry. */
void worker_registry_on_tick(void *context, bool is_outage);

/* `wanted` is the request's environment, or NULL. */
Requirements worker_registry_requirements(const RunConfig *config, const Tenant *tenant,
                                          const char *wanted, Language language);

/*
 * Finds a worker that could take the run, and chooses the isolation. ERROR_INVALID for an
 * environment that none has ever had or that is closed to the tenant, and ERROR_NO_WORKER if none
 * is left. `ret_advert` may be NULL.
 */
int worker_registry_find(WorkerRegistry *registry, Requirements *need, EnvAdvert *ret_advert,
                         Error *err);

bool worker_registry_is_draining(WorkerRegistry *registry, const Id *worker);

WorkerStats worker_registry_stats(WorkerRegistry *registry);

/* {"workers": [...]} and {"environments": [...]} */
json_t *worker_registry_describe_workers(WorkerRegistry *registry);
json_t *worker_registry_describe_environments(WorkerRegistry *registry, const Requirements *need);
