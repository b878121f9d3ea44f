#include "cluster/client/remote_backend.h"

#include "cluster/client/remote_lease.h"

enum { ROLL_CALL_MS = 100 };

static int remote_check(Backend *backend, Error *err)
{
    Office *office = (Office *)backend;
    Need need = roster_need(office->config, &office->config->tenants.usual, NULL, LANGUAGE_SHELL);

    if (!broker_is_connected(office->broker))
        return error_set(err, ERROR_NO_WORKER, "the broker is out of reach");
    return roster_find(office->roster, &need, NULL, err);
}

static json_t *remote_describe_environments(Backend *backend, const Tenant *tenant)
{
    const Office *office = (Office *)backend;
    Need need = roster_need(office->config, tenant, NULL, LANGUAGE_SHELL);

    return roster_describe_environments(office->roster, &need);
}

static Stock remote_stock(Backend *backend)
{
    const Office *office = (Office *)backend;
    Stock stock = { .fleet = roster_fleet(office->roster) };

    stock.fleet.losses = office->losses;
    return stock;
}

static void remote_free(Backend *backend)
{
    Office *office = (Office *)backend;

    broker_close(office->broker);
    hub_free(office->hub);
    roster_free(office->roster);
    broker_free(office->broker);
    free(backend);
}

static void on_tick(void *roster, bool is_outage)
{
    roster_on_tick(roster, is_outage);
}

static int check_passed(const Tenants *tenants, Error *err)
{
    for (size_t i = 0; i <= tenants->count; i++)
        if (strlist_has(i ? &tenants->items[i - 1].pass_env : &tenants->usual.pass_env,
                        "OPENAI_API_KEY"))
            return error_set(err, ERROR_INVALID,
                             "pass-env would hand the model's key to the workers");
    return 0;
}

int backend_new_remote(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                       Error *err)
{
    Office *office = alloc_zeroed(sizeof(*office));
    Limits usual = config->limits.defaults;

    office->backend = (Backend){
        .check = remote_check,
        .describe_environments = remote_describe_environments,
        .stock = remote_stock,
        .free = remote_free,
    };
    seat_fill_backend(&office->backend);
    office->config = config;
    office->address = id_new();

    if (check_passed(&config->tenants, err) < 0 ||
        limits_resolve(&usual, &config->limits, err) < 0 ||
        broker_connect(config, "cloche serve", &office->broker, err) < 0 ||
        roster_new(office->broker, config->isolation, ROLL_CALL_MS, host->on_slots, host->context,
                   &office->roster, err) < 0 ||
        hub_new(office->broker, &office->address, on_tick, office->roster, &office->hub, err) < 0) {
        remote_free(&office->backend);
        return error_return(err);
    }
    *ret_backend = &office->backend;
    return 0;
}
