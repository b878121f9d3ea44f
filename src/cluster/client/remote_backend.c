#include "cluster/client/remote_backend.h"

#include "base/clock.h"
#include "cluster/client/remote_lease.h"
#include "cluster/client/worker_registry.h"
#include "cluster/transport/broker_mux.h"
#include "cluster/transport/job_queue.h"

enum {
    DISCOVERY_MS = 100,
    PLACE_AGAIN_MS = 1000,
};

typedef struct BrokerClient {
    RemoteClient remote;
    Id address;
    Broker *broker;
    ChannelMux *mux;
    WorkerRegistry *registry;
} BrokerClient;

static int find(RemoteClient *client, const ExecSpec *spec, Requirements *ret_need,
                EnvAdvert *ret_advert, Error *err)
{
    const Tenant *tenant = tenants_find(&client->config->tenants, spec->tenant);

    *ret_need =
        worker_registry_requirements(client->config, tenant, spec->environment, spec->language);
    return worker_registry_find(((BrokerClient *)client)->registry, ret_need, ret_advert, err);
}

static Job job_of(const Assignment *assignment)
{
    const Requirements *need = &assignment->need;
    JobClass job_class =
        job_class_of(need->isolation, need->is_session, need->environment, need->mount_set.text);

    return (Job){ job_class, ((BrokerClient *)assignment->client)->address, assignment->id };
}

/* A heartbeat may be a second old, so the first try ignores that it shows no room for a session. */
static int await_worker(Assignment *assignment, const Cancel *cancel, Error *err)
{
    const BrokerClient *client = (BrokerClient *)assignment->client;
    Job job = job_of(assignment);
    Requirements need = assignment->need;
    int status = -ERROR_TIMEOUT;

    if (!assignment->channel &&
        channel_expect(client->mux, &assignment->id, &assignment->channel, err) < 0)
        return error_return(err);
    for (need.is_session = false; status == -ERROR_TIMEOUT; need = assignment->need) {
        Error absence;

        if (worker_registry_find(client->registry, &need, NULL, &absence) < 0)
            return assignment->losses
                       ? error_set(err, ERROR_INTERRUPTED,
                                   "its worker was lost, and Cloche could not %s", absence.message)
                       : error_set(err, absence.kind, "%s", absence.message);
        job_place(client->broker, &job);
        status = channel_await_call(assignment->channel, cancel, clock_now_ms() + PLACE_AGAIN_MS);
    }
    return status < 0 ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

/* A worker acknowledges the job when its channel ends. */
static void let_go(Assignment *assignment, bool was_up)
{
    Job job = job_of(assignment);

    if (!was_up)
        job_withdraw(((BrokerClient *)assignment->client)->broker, &job);
}

static bool is_draining(const Assignment *assignment)
{
    Id worker = assignment->channel ? channel_peer_address(assignment->channel) : (Id){ "" };

    return worker_registry_is_draining(((BrokerClient *)assignment->client)->registry, &worker);
}

static int remote_check(Backend *backend, Error *err)
{
    BrokerClient *client = (BrokerClient *)backend;
    Requirements need = worker_registry_requirements(
        client->remote.config, &client->remote.config->tenants.defaults, NULL, LANGUAGE_SHELL);

    if (!broker_is_connected(client->broker))
        return error_set(err, ERROR_NO_WORKER, "the broker is out of reach");
    return worker_registry_find(client->registry, &need, NULL, err);
}

static json_t *remote_describe_environments(Backend *backend, const Tenant *tenant)
{
    const BrokerClient *client = (BrokerClient *)backend;
    Requirements need =
        worker_registry_requirements(client->remote.config, tenant, NULL, LANGUAGE_SHELL);

    return worker_registry_describe_environments(client->registry, &need);
}

static PoolStats remote_stats(Backend *backend)
{
    const BrokerClient *client = (BrokerClient *)backend;
    PoolStats pool_stats = { .worker_stats = worker_registry_stats(client->registry) };

    pool_stats.worker_stats.losses = client->remote.losses;
    return pool_stats;
}

static void remote_free(Backend *backend)
{
    BrokerClient *client = (BrokerClient *)backend;

    broker_close(client->broker);
    broker_mux_free(client->mux);
    worker_registry_free(client->registry);
    broker_free(client->broker);
    free(backend);
}

static int check_pass_env(const Tenants *tenants, Error *err)
{
    for (size_t i = 0; i <= tenants->count; i++)
        if (strlist_has(i ? &tenants->items[i - 1].pass_env : &tenants->defaults.pass_env,
                        "OPENAI_API_KEY"))
            return error_set(err, ERROR_INVALID,
                             "pass-env would hand the model's key to the workers");
    return 0;
}

int backend_new_remote(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                       Error *err)
{
    BrokerClient *client = alloc_zeroed(sizeof(*client));
    Limits defaults = config->limits.defaults;

    client->remote.backend = (Backend){
        .check = remote_check,
        .describe_environments = remote_describe_environments,
        .pool_stats = remote_stats,
        .free = remote_free,
    };
    client->remote.config = config;
    client->remote.find = find;
    client->remote.await_worker = await_worker;
    client->remote.let_go = let_go;
    client->remote.is_draining = is_draining;
    client->remote.shares_folders = true;
    remote_lease_fill_backend(&client->remote.backend);
    client->address = id_new();

    if (check_pass_env(&config->tenants, err) < 0 ||
        limits_resolve(&defaults, &config->limits, err) < 0 ||
        broker_connect(config, "cloche serve", &client->broker, err) < 0 ||
        worker_registry_new(client->broker, config->isolation, DISCOVERY_MS, host->on_slots,
                            host->context, &client->registry, err) < 0 ||
        broker_mux_new(client->broker, &client->address, worker_registry_on_tick, client->registry,
                       &client->mux, err) < 0) {
        remote_free(&client->remote.backend);
        return error_return(err);
    }
    *ret_backend = &client->remote.backend;
    return 0;
}
