/* One run, from its admission to its record. */
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "run/classify.h"
#include "run/inputs.h"
#include "run/record.h"
#include "run/runner_internal.h"
#include "run/secrets.h"
#include "run/step.h"
#include "run/verify.h"

struct Run {
    Runner *runner;
    RunRequest *request;
    const Tenant *tenant;
    Step step;
    Berth *berth;
    Habitat habitat;
    Ticket ticket;
    StrList secrets;
    Redactor redactor; /* only while the record is being written */
    Record record;
    Claim for_inputs;
    Claim for_artifacts;
    uint64_t admitted_ms;
    uint64_t admission_us;
    uint64_t lap_began_us;
    bool released; /* code may have run */
};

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
    redactor_free(&run->redactor);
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
                     &run->redactor };
}

static int begin(Run *run, Error *err)
{
    const Runner *runner = run->runner;
    uint64_t quota_bytes = run->tenant->storage_bytes;
    AUTO(stored_files_free) StoredFiles kept = { 0 };
    Keeper keeper = keeper_of(run);

    run->admitted_ms = clock_now_ms();
    run->secrets = secrets_of(&run->request->env, &run->tenant->pass_env);
    secrets_add(&run->secrets, &run->request->former_env);
    run->redactor = redactor_new(&run->secrets);
    run->record = (Record){ runner->store, runner->config, &run->ticket.id,
                            run->request,  &run->redactor, .facts = NULL };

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
        redactor_free(&run->redactor);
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
    run->ticket = runner_ticket_for(run->runner, run->request);
    run->request->has_neighbours = run->ticket.tenants > 1;
    if (runner_complete_request(run->runner, run->request, err) < 0 || reserve(run, err) < 0)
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
    Collection collection = { &runner->sink, &runner->config->screen, run->request,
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
        status =
            verify_inputs(&patron, PURPOSE_CHECK_INPUTS, &result->checks, &result->caveats, err);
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
    result->harvest.unkept_in = &run->runner->sink;
    harvest_free(&result->harvest);
}

static int persevere(Run *run, const Attendant *attendant, RunResult *result, Error *err)
{
    Habitat reserved = run->habitat;
    int status;

    while ((status = attempt(run, attendant, result, err)) == -ERROR_WORKER_LOST) {
        discard_harvest(run, result);
        result_free(result);
        run->habitat = reserved;
        *result = empty_result(run);
    }
    if (status == -ERROR_INTERRUPTED || status == -ERROR_CLUSTER_PROTOCOL)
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

    run->redactor = redactor_new(&run->secrets);
    inputs_keep_fetched(&keeper, run->request, &fetched);
    if (store_retention(store)->files_ms == 0)
        result->harvest.unkept_in = &run->runner->sink;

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
    Error err = { .kind = ERROR_CANCELLED };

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

    conclude_failure(run, &result, &(Error){ .kind = ERROR_CANCELLED });
    record_result(run, &result);
    run_free(run);
}
