#include "run/runner.h"

#include "base/alloc.h"
#include "base/spool.h"
#include "run/inputs.h"
#include "run/isolation.h"
#include "run/runner_internal.h"
#include "run/verify.h"
#include "sandbox/host_rule.h"
#include "store/keys.h"

static int check_hosts(const RunConfig *config, Error *err)
{
    const Tenants *tenants = &config->tenants;

    for (size_t i = 0; i < tenants->count; i++) {
        const StrList *hosts = &tenants->items[i].allowed_hosts;
        if (request_check_hosts("allow-host", hosts, hosts, err) < 0)
            return error_wrap(err, "the tenant %s", tenants->items[i].name);
    }
    if (request_check_hosts("allow-host", &config->allowed_hosts, &config->allowed_hosts, err) < 0)
        return error_return(err);
    return request_check_hosts("default-host", &config->default_hosts, &config->allowed_hosts, err);
}

static int start(Runner *runner, BackendMaker make_backend, Error *err)
{
    const RunConfig *config = runner->config;

    if (check_hosts(config, err) < 0 ||
        store_open(config->state, config->install_folder, &config->store, &runner->store, err) < 0)
        return error_return(err);
    runner->sink = store_sink(runner->store);
    if (config->total_memory)
        spool_start(config->state, config->service_bytes / 2);
    return make_backend(config, runner->store, &runner->queue, &runner->backend, err);
}

static int make_local(const RunConfig *config, Store *store, Queue *queue, Backend **ret_backend,
                      Error *err)
{
    (void)queue;
    return backend_new_local(config, store_cgroup_journal(store), ret_backend, err);
}

int runner_new(RunConfig *config, Runner **ret_runner, Error *err)
{
    if (isolation_settle(config, err) < 0)
        return error_return(err);
    return runner_new_with(config, make_local, ret_runner, err);
}

int runner_new_with(const RunConfig *config, BackendMaker make_backend, Runner **ret_runner,
                    Error *err)
{
    Runner *runner = alloc_zeroed(sizeof(*runner));
    runner->config = config;
    queue_init(&runner->queue, config->workers, config->queue);
    runner->queue.extra_workers = config->extra_workers;
    if (start(runner, make_backend, err) < 0) {
        runner_free(runner);
        return error_return(err);
    }
    sessions_init(&runner->sessions, config, runner->store, runner->backend, &runner->queue);
    *ret_runner = runner;
    return 0;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;

    if (runner->sessions.backend)
        sessions_destroy(&runner->sessions);
    if (runner->backend)
        runner->backend->free(runner->backend);
    if (runner->store && runner->config->is_one_shot)
        store_keep_short_log(runner->store);
    store_close(runner->store);
    queue_destroy(&runner->queue);
    free(runner);
}

Store *runner_store(const Runner *runner)
{
    return runner->store;
}

Sessions *runner_sessions(Runner *runner)
{
    return &runner->sessions;
}

RunnerLoad runner_load(Runner *runner)
{
    return (RunnerLoad){ queue_load(&runner->queue), runner->backend->stock(runner->backend),
                         sessions_count(&runner->sessions, NULL) };
}

RunnerLoad runner_load_of(Runner *runner, const char *tenant)
{
    return (RunnerLoad){ .queue = queue_load_of(&runner->queue, tenant),
                         .sessions = sessions_count(&runner->sessions, tenant) };
}

uint64_t runner_count_tenants(const Runner *runner)
{
    return runner->config->total_memory ? store_count_tenants(runner->store) : 1;
}

json_t *runner_describe_environments(Runner *runner, const char *tenant)
{
    return runner->backend->describe_environments(runner->backend,
                                                  tenants_find(&runner->config->tenants, tenant));
}

void runner_add_default_hosts(const Runner *runner, RunRequest *request)
{
    const StrList *allowed =
        &tenants_find(&runner->config->tenants, request->tenant)->allowed_hosts;

    host_rules_add_covered(&request->allowed_hosts, &runner->config->default_hosts, allowed);
}

int runner_check(Runner *runner, Error *err)
{
    if (store_check(runner->store, err) < 0)
        return error_return(err);
    return runner->backend->check(runner->backend, err);
}

bool runner_cancel(Runner *runner, const char *tenant, const Id *id)
{
    return queue_cancel(&runner->queue, tenant, id);
}

void runner_cancel_all(Runner *runner)
{
    queue_cancel_all(&runner->queue);
}

int runner_complete_request(const Runner *runner, RunRequest *request, Error *err)
{
    const Tenant *tenant = tenants_find(&runner->config->tenants, request->tenant);

    if (request_check(request, err) < 0 || verify_admit(request, err) < 0 ||
        limits_resolve(&request->limits, &tenant->limits, err) < 0 ||
        request_check_hosts("network.allow", &request->allowed_hosts, &tenant->allowed_hosts, err) <
            0)
        return error_return(err);
    return inputs_resolve(runner->store, request, err);
}

Ticket runner_ticket_for(const Runner *runner, const RunRequest *request)
{
    return (Ticket){
        .id = id_new(),
        .tenant = request->tenant,
        .user = request->user,
        .session = request_is_step(request) ? &request->session_id : NULL,
        .post = COMMON_POST,
        .share = tenants_find(&runner->config->tenants, request->tenant)->share,
        .is_patient = request->is_patient,
        .tenants = runner_count_tenants(runner),
    };
}

int runner_vet(Runner *runner, RunRequest *request, Inventory *ret_inventory, Error *err)
{
    Habitat habitat;
    Berth *berth;

    if (runner_complete_request(runner, request, err) < 0 ||
        runner->backend->reserve(runner->backend, request, NULL, &berth, &habitat, err) < 0)
        return error_return(err);
    *ret_inventory = inventory_copy(habitat.inventory);
    runner->backend->close(berth);
    return 0;
}

int runner_examine(Runner *runner, const Examination *examination, const Cancel *cancel,
                   Findings *findings, Error *err)
{
    static const StoredFiles none;
    const RunRequest *request = examination->request;
    Patron patron = { runner->backend, runner->store,
                      request,         examination->artifacts ? examination->artifacts : &none,
                      cancel,          NULL };
    Ticket ticket = runner_ticket_for(runner, request);

    if (queue_join(&runner->queue, &ticket, err) < 0)
        return error_return(err);

    int status = queue_wait(&ticket, cancel) < 0 ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
    if (status == 0 && examination->purpose == PURPOSE_DESCRIBE)
        status = tables_examine(&patron, PURPOSE_DESCRIBE, examination->sample_rows, findings, err);
    else if (status == 0)
        status = verify_inputs(&patron, examination->purpose, &findings->checks, &findings->caveats,
                               err);
    queue_leave(&runner->queue, &ticket);
    return status;
}

int runner_try_sandbox(Runner *runner, RunRequest *request, const Cancel *cancel,
                       Isolation *ret_isolation, Error *err)
{
    Backend *backend = runner->backend;
    Ticket ticket = runner_ticket_for(runner, request);
    Habitat habitat;
    Berth *berth;

    if (runner_complete_request(runner, request, err) < 0 ||
        backend->reserve(backend, request, NULL, &berth, &habitat, err) < 0)
        return error_return(err);

    int status = queue_join(&runner->queue, &ticket, err);
    if (status == 0) {
        status = queue_wait(&ticket, cancel) < 0
                     ? error_set(err, ERROR_CANCELLED, "cancelled")
                     : backend->open(berth, cancel, &habitat, ret_isolation, err);
        queue_leave(&runner->queue, &ticket);
    }
    backend->close(berth);
    return status;
}
