#include "cluster/client/remote_backend.h"

#include "cluster/client/remote_lease.h"

enum { DISCOVERY_MS = 100 };

static int remote_check(Backend *backend, Error *err)
{
    RemoteClient *client = (RemoteClient *)backend;
    Requirements need = worker_registry_requirements(
        client->config, &client->config->tenants.defaults, NULL, LANGUAGE_SHELL);

    if (!broker_is_connected(client->broker))
        return error_set(err, ERROR_NO_WORKER, "the broker is out of reach");
    return worker_registry_find(client->registry, &need, NULL, err);
}

static json_t *remote_describe_environments(Backend *backend, const Tenant *tenant)
{
    const RemoteClient *client = (RemoteClient *)backend;
    Requirements need = worker_registry_requirements(client->config, tenant, NULL, LANGUAGE_SHELL);

    return worker_registry_describe_environments(client->registry, &need);
}

static PoolStats remote_stats(Backend *backend)
{
    const RemoteClient *client = (RemoteClient *)backend;
    PoolStats pool_stats = { .worker_stats = worker_registry_stats(client->registry) };

    pool_stats.worker_stats.losses = client->losses;
    return pool_stats;
}

static void remote_free(Backend *backend)
{
    RemoteClient *client = (RemoteClient *)backend;

    broker_close(client->broker);
    mux_free(client->mux);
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
    RemoteClient *client = alloc_zeroed(sizeof(*client));
    Limits defaults = config->limits.defaults;

    client->backend = (Backend){
        .check = remote_check,
        .describe_environments = remote_describe_environments,
        .pool_stats = remote_stats,
        .free = remote_free,
    };
    remote_lease_fill_backend(&client->backend);
    client->config = config;
    client->address = id_new();

    if (check_pass_env(&config->tenants, err) < 0 ||
        limits_resolve(&defaults, &config->limits, err) < 0 ||
        broker_connect(config, "cloche serve", &client->broker, err) < 0 ||
        worker_registry_new(client->broker, config->isolation, DISCOVERY_MS, host->on_slots,
                            host->context, &client->registry, err) < 0 ||
        mux_new(client->broker, &client->address, worker_registry_on_tick, client->registry,
                &client->mux, err) < 0) {
        remote_free(&client->backend);
        return error_return(err);
    }
    *ret_backend = &client->backend;
    return 0;
}
