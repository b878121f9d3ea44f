#include "runner/runner.h"

#include "base/alloc.h"
#include "base/field.h"
#include "base/spool.h"
#include "check/verify.h"
#include "engine/input_retention.h"
#include "model/host_rule.h"
#include "model/packages.h"
#include "runner/runner_internal.h"
#include "store/keys.h"

/* A run's group in the queue is its environment's name. Steps and table queries have this one. */
#define COMMON_GROUP ""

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

/*
 * Twice as many runs are let out of the queue as there are slots. With no worker left, all in the
 * queue get their turn at once, and so their refusal.
 */
static void on_slots(void *queue, const char *environment, uint64_t slots, uint64_t leftovers)
{
    queue_bound_group(queue, environment ? environment : COMMON_GROUP,
                      slots ? 2 * slots + leftovers : UINT64_MAX);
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

    BackendHost host = { store_cgroup_journal(runner->store), on_slots, &runner->queue };
    return make_backend(config, &host, &runner->backend, err);
}

int runner_new(const RunConfig *config, BackendMaker make_backend, Runner **ret_runner, Error *err)
{
    Runner *runner = alloc_zeroed(sizeof(*runner));
    runner->config = config;
    queue_init(&runner->queue, config->workers, config->queue);
    runner->queue.extra_workers = config->extra_workers;
    if (start(runner, make_backend, err) < 0) {
        runner_free(runner);
        return error_return(err);
    }
    *ret_runner = runner;
    return 0;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;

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

RunnerLoad runner_load(Runner *runner)
{
    return (RunnerLoad){ queue_load(&runner->queue),
                         .pool_stats = runner->backend->pool_stats(runner->backend) };
}

RunnerLoad runner_load_of(Runner *runner, const char *tenant)
{
    return (RunnerLoad){ .queue = queue_load_of(&runner->queue, tenant) };
}

uint64_t runner_count_tenants(const Runner *runner)
{
    return runner->config->total_memory
               ? store_count_tenants(runner->store, &runner->config->tenants.with_jwt_keys)
               : 1;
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

static int check_endpoints(const StrList *wanted, const Tenant *tenant, Error *err)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!strlist_has(&tenant->endpoints, wanted->items[i]))
            return error_set(err, ERROR_FORBIDDEN,
                             "network.endpoints asks for %.100s, which the operator has not given",
                             wanted->items[i]);
    if (wanted->count > tenant->endpoints.count)
        return error_set(err, ERROR_INVALID, "network.endpoints has a name twice");
    return 0;
}

static int define_language(const DefinedLanguages *languages, ExecSpec *spec, Error *err)
{
    if (!spec->defined.name)
        return 0;

    const DefinedLanguage *found = defined_languages_find(languages, spec->defined.name);
    if (!found) {
        AUTO(strlist_free) StrList names = defined_languages_all_names(languages);
        return field_choose("language", (const char *const *)names.items, spec->defined.name, err);
    }
    defined_language_free(&spec->defined);
    spec->defined = defined_language_copy(found);
    return 0;
}

int runner_settle(const Runner *runner, const RunRequest *request, ExecSpec *spec, Error *err)
{
    const Tenant *tenant = tenants_find(&runner->config->tenants, spec->tenant);

    if (define_language(&runner->config->languages, spec, err) < 0 || spec_check(spec, err) < 0 ||
        packages_check(&spec->packages, &tenant->allowed_packages, err) < 0 ||
        request_check_label("task_id", bytes_of(request->task_id), err) < 0 ||
        verify_admit(request, &request->expect, err) < 0 ||
        check_endpoints(&spec->endpoints, tenant, err) < 0 ||
        limits_resolve(&spec->limits, &tenant->limits, err) < 0 ||
        request_check_hosts("network.allow", &spec->allowed_hosts, &tenant->allowed_hosts, err) < 0)
        return error_return(err);
    strlist_extend(&spec->network.hosts, &tenant->allowed_hosts);
    strlist_extend(&spec->allowed_packages, &tenant->allowed_packages);
    spec->network.bytes = runner->config->network_bytes;
    return inputs_resolve(runner->store, spec->tenant, spec->user, spec->inputs, spec->input_count,
                          err);
}

QueueEntry runner_queue_entry_for(const Runner *runner, const RunRequest *request,
                                  const ExecSpec *spec)
{
    return (QueueEntry){
        .id = id_new(),
        .tenant = spec->tenant,
        .user = spec->user,
        .session = request_is_step(request) ? &request->session_id : NULL,
        .group_name = COMMON_GROUP,
        .share = tenants_find(&runner->config->tenants, spec->tenant)->share,
        .may_exceed_queue = request->may_exceed_queue,
        .may_park = spec->tools.size > 0,
        .tenants = runner_count_tenants(runner),
    };
}

int runner_validate(Runner *runner, const RunRequest *request, Inventory *ret_inventory, Error *err)
{
    AUTO(spec_free) ExecSpec spec = spec_from_request(request);
    AUTO(placement_release) Placement placement = { 0 };

    if (runner_settle(runner, request, &spec, err) < 0 ||
        execute_reserve(runner->backend, &spec, NULL, &placement, err) < 0)
        return error_return(err);
    if (ret_inventory)
        *ret_inventory = inventory_copy(placement.env_info.inventory);
    return 0;
}

/* Unless this fails, the queue entry has to leave. */
static int await_turn(Runner *runner, QueueEntry *entry, const Cancel *cancel, Error *err)
{
    if (queue_join(&runner->queue, entry, err) < 0)
        return error_return(err);
    if (queue_wait(entry, cancel) == 0)
        return 0;
    queue_leave(&runner->queue, entry);
    return error_set(err, ERROR_CANCELLED, "cancelled");
}

int runner_query_tables(Runner *runner, const TableQuery *query, const Cancel *cancel,
                        TableReport *report, Error *err)
{
    const StoredFiles *artifacts = query->artifacts;
    AUTO(spec_free) ExecSpec spec = spec_from_request(query->request);
    QueueEntry entry = runner_queue_entry_for(runner, query->request, &spec);
    ParentRun parent = {
        .backend = runner->backend,
        .sink = &runner->sink,
        .spec = &spec,
        .expect = query->expect,
        .inputs = spec.inputs,
        .input_count = artifacts && !query->look ? 0 : spec.input_count,
        .artifacts = artifacts ? artifacts : &(StoredFiles){ 0 },
        .cancel = cancel,
    };

    if (runner_settle(runner, query->request, &spec, err) < 0 ||
        await_turn(runner, &entry, cancel, err) < 0)
        return error_return(err);

    int status = query->look ? table_client_look(&parent, query->look, report, err)
                 : query->purpose == PURPOSE_DESCRIBE
                     ? table_client_run(&parent, PURPOSE_DESCRIBE, query->sample, report, err)
                     : verify_inputs_alone(&parent, query->purpose, report, err);
    queue_leave(&runner->queue, &entry);
    return status;
}

int runner_try_sandbox(Runner *runner, const RunRequest *request, const Cancel *cancel,
                       Isolation *ret_isolation, Error *err)
{
    AUTO(spec_free) ExecSpec spec = spec_from_request(request);
    QueueEntry entry = runner_queue_entry_for(runner, request, &spec);
    AUTO(placement_release) Placement placement = { 0 };

    if (runner_settle(runner, request, &spec, err) < 0 ||
        execute_reserve(runner->backend, &spec, NULL, &placement, err) < 0 ||
        await_turn(runner, &entry, cancel, err) < 0)
        return error_return(err);

    int status = placement.backend->open(placement.lease, &spec, cancel, &placement.env_info,
                                         ret_isolation, err);
    queue_leave(&runner->queue, &entry);
    return status;
}
