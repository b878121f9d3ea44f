#include "run/runner.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "run/backend.h"
#include "run/classify.h"
#include "run/inputs.h"
#include "run/isolation.h"
#include "run/record.h"
#include "run/secrets.h"
#include "run/step.h"
#include "run/verify.h"
#include "sandbox/host_rule.h"

struct Runner {
    const RunConfig *config;
    Store *store;
    Backend *backend;
    Queue queue;
    Sessions sessions;
};

struct Run {
    Runner *runner;
    RunRequest *request;
    const Tenant *tenant;
    Step step;
    Berth *berth;
    Habitat habitat;
    Ticket ticket;
    StrList secrets;
    Record record;
    Claim for_inputs;
    Claim for_artifacts;
    uint64_t admitted_ms;
    uint64_t admission_us;
    uint64_t lap_began_us;
    bool released; /* code may have run */
};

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

typedef struct Connector {
    const Runner *runner;
    int status;
    Error *err;
} Connector;

static void *connect_store(void *context)
{
    Connector *connector = context;
    const RunConfig *config = connector->runner->config;
    Store *store = connector->runner->store;

    connector->status =
        store_connect(store, config->install_folder, &config->store, connector->err);
    return NULL;
}

/* A one-shot run waits for its environment and the database, so they get ready side by side. */
static int start(Runner *runner, BackendMaker make_backend, Error *err)
{
    const RunConfig *config = runner->config;
    Connector connector = { runner, 0, err };
    pthread_t thread;

    if (check_hosts(config, err) < 0 || store_new(config->state, &runner->store, err) < 0 ||
        make_backend(config, runner->store, &runner->queue, &runner->backend, err) < 0)
        return error_return(err);

    if (config->is_one_shot && pthread_create(&thread, NULL, connect_store, &connector) == 0) {
        runner->backend->load(runner->backend);
        pthread_join(thread, NULL);
    } else {
        connect_store(&connector);
    }
    return connector.status;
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
    if (start(runner, make_backend, err) < 0) {
        runner_free(runner);
        return error_return(err);
    }
    sessions_init(&runner->sessions, config, runner->backend, &runner->queue);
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
        store_leave_in_haste(runner->store);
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
    return (RunnerLoad){ queue_load(&runner->queue), runner->config->workers,
                         runner->backend->stock(runner->backend),
                         sessions_count(&runner->sessions, NULL) };
}

json_t *runner_describe_environments(Runner *runner)
{
    return runner->backend->describe_environments(runner->backend);
}

void runner_add_default_hosts(const Runner *runner, RunRequest *request)
{
    const StrList *allowed =
        &tenants_find(&runner->config->tenants, request->tenant)->allowed_hosts;
    const StrList *chosen = &runner->config->default_hosts;
    HostRule rule;

    for (size_t i = 0; i < chosen->count; i++)
        if (host_rule_parse(chosen->items[i], &rule) && host_rules_cover(allowed, &rule))
            strlist_add(&request->allowed_hosts, chosen->items[i]);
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

static int vet(const Runner *runner, RunRequest *request, Error *err)
{
    const Tenant *tenant = tenants_find(&runner->config->tenants, request->tenant);

    if (request_check(request, err) < 0 || verify_admit(request, err) < 0 ||
        limits_resolve(&request->limits, &tenant->limits, err) < 0 ||
        request_check_hosts("network.allow", &request->allowed_hosts, &tenant->allowed_hosts, err) <
            0)
        return error_return(err);
    return inputs_resolve(runner->store, request, err);
}

static Ticket ticket_for(const Runner *runner, const RunRequest *request)
{
    return (Ticket){
        .id = id_new(),
        .tenant = request->tenant,
        .user = request->user,
        .session = request_is_step(request) ? &request->session_id : NULL,
        .post = COMMON_POST,
        .share = tenants_find(&runner->config->tenants, request->tenant)->share,
        .is_patient = request->is_patient,
    };
}

int runner_vet(Runner *runner, RunRequest *request, Inventory *ret_inventory, Error *err)
{
    Habitat habitat;
    Berth *berth;

    if (vet(runner, request, err) < 0 ||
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
    Ticket ticket = ticket_for(runner, request);

    if (queue_join(&runner->queue, &ticket, err) < 0)
        return error_return(err);

    int status = queue_wait(&ticket, cancel) < 0 ? error_set(err, ECANCELED, "cancelled") : 0;
    if (status == 0 && examination->purpose == PURPOSE_DESCRIBE)
        status = tables_examine(&patron, PURPOSE_DESCRIBE, examination->sample_rows, findings, err);
    else if (status == 0)
        status = verify_inputs(&patron, examination->purpose, &findings->checks, err);
    queue_leave(&runner->queue, &ticket);
    return status;
}

int runner_try_sandbox(Runner *runner, RunRequest *request, const Cancel *cancel,
                       Isolation *ret_isolation, Error *err)
{
    Backend *backend = runner->backend;
    Ticket ticket = ticket_for(runner, request);
    Habitat habitat;
    Berth *berth;

    if (vet(runner, request, err) < 0 ||
        backend->reserve(backend, request, NULL, &berth, &habitat, err) < 0)
        return error_return(err);

    int status = queue_join(&runner->queue, &ticket, err);
    if (status == 0) {
        status = queue_wait(&ticket, cancel) < 0
                     ? error_set(err, ECANCELED, "cancelled")
                     : backend->open(berth, cancel, &habitat, ret_isolation, err);
        queue_leave(&runner->queue, &ticket);
    }
    backend->close(berth);
    return status;
}

static uint64_t lap_us(Run *run)
{
    uint64_t began_us = run->lap_began_us;

    run->lap_began_us = clock_read_us(CLOCK_MONOTONIC);
    return run->lap_began_us - began_us;
}

/* Passes `status` on. */
static int end_phase(Run *run, Phase phase, RunResult *result, int status)
{
    result->phase_us[phase] += lap_us(run);
    return status;
}

static void close_berth(const Run *run)
{
    if (!run->step.session)
        run->runner->backend->close(run->berth);
}

static void give_up_place(Run *run)
{
    store_release(run->runner->store, &run->for_inputs);
    store_release(run->runner->store, &run->for_artifacts);
    close_berth(run);
    queue_leave(&run->runner->queue, &run->ticket);
    record_free(&run->record);
    strlist_free(&run->secrets);
}

static void run_free(Run *run)
{
    give_up_place(run);
    step_leave(&run->step);
    free(run);
}

static Keeper keeper_of(Run *run)
{
    Store *store = run->runner->store;

    return (Keeper){ store, store_retention(store)->files_ms ? &run->for_inputs : NULL,
                     &run->secrets };
}

static int begin(Run *run, Error *err)
{
    const Runner *runner = run->runner;
    uint64_t quota_bytes = run->tenant->storage_bytes;
    AUTO(stored_files_free) StoredFiles kept = { 0 };
    Keeper keeper = keeper_of(run);

    run->admitted_ms = clock_now_ms();
    run->secrets = secrets_of(&run->request->env, &runner->config->pass_env);
    secrets_add(&run->secrets, &run->request->former_env);
    run->record = (Record){ runner->store, runner->config, &run->ticket.id,
                            run->request,  &run->secrets,  NULL };

    /* Copies that only serve a replay leave half of a quota to the files that were asked for. */
    run->for_inputs = run->for_artifacts =
        (Claim){ .tenant = run->request->tenant, .quota_bytes = quota_bytes };
    if (quota_bytes != LIMIT_UNSET)
        run->for_inputs.quota_bytes /= 2;

    if (store_check(runner->store, err) < 0)
        return error_wrap(err, "record the run");
    if (inputs_keep(&keeper, run->request, &kept, err) == 0 &&
        record_begin(&run->record, &run->habitat, &kept, err) == 0) {
        store_release(runner->store, &run->for_inputs);
        return 0;
    }

    inputs_keep_fetched(&(Keeper){ .store = runner->store }, run->request, &kept);
    store_discard_files(runner->store, &kept);
    return error_return(err);
}

static int reserve(Run *run, Error *err)
{
    Backend *backend = run->runner->backend;

    if (!run->step.session)
        return backend->reserve(backend, run->request, NULL, &run->berth, &run->habitat, err);
    run->berth = run->step.session->berth;
    run->habitat = run->step.session->habitat;
    return 0;
}

static int admit(Run *run, Error *err)
{
    run->ticket = ticket_for(run->runner, run->request);
    if (vet(run->runner, run->request, err) < 0 || reserve(run, err) < 0)
        return error_return(err);
    if (!run->step.session)
        run->ticket.post = run->habitat.name;
    if (queue_join(&run->runner->queue, &run->ticket, err) < 0) {
        close_berth(run);
        return error_return(err);
    }
    if (begin(run, err) < 0) {
        give_up_place(run);
        return error_return(err);
    }
    return 0;
}

int runner_admit(Runner *runner, RunRequest *request, Run **ret_run, Error *err)
{
    AUTO_FREE Run *run = alloc_zeroed(sizeof(*run));

    *run = (Run){
        .runner = runner,
        .request = request,
        .tenant = tenants_find(&runner->config->tenants, request->tenant),
        .lap_began_us = clock_read_us(CLOCK_MONOTONIC),
    };
    if (step_enter(&run->step, &runner->sessions, request, err) < 0)
        return error_return(err);

    if (admit(run, err) < 0) {
        step_refuse(&run->step);
        return error_return(err);
    }
    step_admit(&run->step, request, run_id(run));
    run->admission_us = lap_us(run);
    *ret_run = TAKE_PTR(run);
    return 0;
}

const Id *run_id(const Run *run)
{
    return &run->ticket.id;
}

int run_cancel_fd(const Run *run)
{
    return run->ticket.cancel_fd;
}

static RunResult empty_result(const Run *run)
{
    return (RunResult){
        .id = *run_id(run),
        .environment = alloc_string(run->habitat.name),
        .environment_digest = run->habitat.inventory->digest,
        .phase_us[PHASE_ADMIT] = run->admission_us,
        .excerpt_bytes = run->request->limits.excerpt_bytes,
    };
}

static int collect(Run *run, Harvest *harvest, Error *err)
{
    const Runner *runner = run->runner;
    Collection collection = { runner->store, &runner->config->screen, run->request,
                              &run->for_artifacts,
                              run->step.session ? &run->step.session->holdings : NULL };

    return runner->backend->collect(run->berth, &collection, harvest, err);
}

/* A step's checks see the session's artifacts, and not only those that it has changed. */
static int check_result(const Run *run, Patron patron, RunResult *result, Error *err)
{
    StoredFiles held = holdings_artifacts(&result->harvest.holdings);
    AUTO_FREE StoredFile *items = held.items;

    if (run->step.session)
        patron.artifacts = &held;
    return verify_result(&patron, result, err);
}

static int use_berth(Run *run, const Attendant *attendant, RunResult *result, Error *err)
{
    const Runner *runner = run->runner;
    const Backend *backend = runner->backend;
    bool is_checked = run->request->expect.json != NULL;

    int status = backend->put_inputs(run->berth, &attendant->cancel, &result->report, err);
    if (end_phase(run, PHASE_STAGE, result, status) < 0)
        return status;

    RunRequest whole = step_add_inputs(&run->step, run->request);
    Patron patron = { runner->backend,    runner->store, &whole, &result->harvest.artifacts,
                      &attendant->cancel, run->berth };
    if (is_checked) {
        status = verify_inputs(&patron, PURPOSE_CHECK_INPUTS, &result->checks, err);
        if (end_phase(run, PHASE_VERIFY, result, status) < 0)
            return status;
    }
    if (verify_conclude(result))
        return 0;

    run->released = true;
    status = backend->execute(run->berth, attendant, &result->report, err);
    if (end_phase(run, PHASE_EXECUTE, result, status) < 0)
        return status;

    result->ran = true;
    if (end_phase(run, PHASE_COLLECT, result, collect(run, &result->harvest, err)) < 0)
        return error_return(err);
    classify_run(&whole, &run->habitat, result);
    return is_checked ? end_phase(run, PHASE_VERIFY, result, check_result(run, patron, result, err))
                      : 0;
}

static int attempt(Run *run, const Attendant *attendant, RunResult *result, Error *err)
{
    Habitat expected = run->habitat;
    int status = run->runner->backend->open(run->berth, &attendant->cancel, &run->habitat,
                                            &result->isolation, err);

    result->queued_ms = clock_now_ms() - run->admitted_ms;
    if (end_phase(run, PHASE_OPEN, result, status) < 0)
        return status;

    result->environment_digest = run->habitat.inventory->digest;
    if (memcmp(&run->habitat, &expected, sizeof(expected)) != 0 &&
        record_set_habitat(&run->record, &run->habitat, err) < 0) {
        result->report.fate = FATE_LOST;
        return error_return(err);
    }
    return use_berth(run, attendant, result, err);
}

/* Nothing may be left of files that no record names. */
static void discard_harvest(const Run *run, RunResult *result)
{
    result->harvest.unkept_in = run->runner->store;
    harvest_free(&result->harvest);
}

static int persevere(Run *run, const Attendant *attendant, RunResult *result, Error *err)
{
    Habitat reserved = run->habitat;
    int status;

    while ((status = attempt(run, attendant, result, err)) == -BACKEND_STARTS_AGAIN) {
        discard_harvest(run, result);
        result_free(result);
        run->habitat = reserved;
        *result = empty_result(run);
    }
    if (status == -BACKEND_INTERRUPTED || status == -BACKEND_GARBLED)
        result->report.fate = FATE_LOST;
    step_finish(&run->step);
    return status;
}

static void conclude_failure(const Run *run, RunResult *result, const Error *err)
{
    discard_harvest(run, result);
    result->verified_by = VERIFIED_BY_NONE;
    classify_failure(err, result);
}

static void record_result(Run *run, RunResult *result)
{
    const RunConfig *config = run->runner->config;
    AUTO(stored_files_free) StoredFiles fetched = { 0 };
    Store *store = run->runner->store;
    Keeper keeper = keeper_of(run);
    Error err;

    inputs_keep_fetched(&keeper, run->request, &fetched);
    if (store_retention(store)->files_ms == 0)
        result->harvest.unkept_in = store;

    step_conclude(&run->step, run->request, result);

    /* With the files gone there may be room for a second try. */
    if (record_finish(&run->record, result, &fetched, &err) < 0) {
        conclude_failure(run, result, &err);
        store_discard_files(store, &fetched);
        if (record_finish(&run->record, result, &(StoredFiles){ 0 }, &err) < 0)
            store_give_up_run(store, run_id(run));
    }
    step_keep_holdings(&run->step, result);
    end_phase(run, PHASE_RECORD, result, 0);
    if (config->observer.on_run)
        config->observer.on_run(config->observer.context, run->request, result,
                                clock_now_ms() - run->admitted_ms);
}

bool run_perform(Run *run, const Attendant *attendant, RunResult *result)
{
    Attendant ours = *attendant;
    Error err = { .code = ECANCELED };

    if (ours.cancel.request_fd < 0)
        ours.cancel.request_fd = run->ticket.cancel_fd;
    *result = empty_result(run);

    int status = end_phase(run, PHASE_QUEUE, result, queue_wait(&run->ticket, &ours.cancel));
    if (status == 0)
        status = step_begin(&run->step, run->request, &err);
    result->queued_ms = clock_now_ms() - run->admitted_ms;
    if (status == 0)
        status = persevere(run, &ours, result, &err);
    if (status < 0)
        conclude_failure(run, result, &err);
    record_result(run, result);

    bool started = run->released || (result->step && result->report.fate == FATE_LOST) ||
                   result->outcome != OUTCOME_SYSTEM_ERROR;
    run_free(run);
    return started;
}

void run_abandon(Run *run)
{
    AUTO(result_free) RunResult result = empty_result(run);

    conclude_failure(run, &result, &(Error){ .code = ECANCELED });
    record_result(run, &result);
    run_free(run);
}
