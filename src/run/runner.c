#include "run/runner.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "run/backend.h"
#include "run/classify.h"
#include "run/queue.h"
#include "run/record.h"
#include "run/secrets.h"
#include "run/verify.h"

struct Runner {
    const RunConfig *config;
    Store *store;
    Backend *backend;
    Queue queue;
};

struct Run {
    Runner *runner;
    const RunRequest *request;
    Berth *berth;
    Habitat habitat;
    Ticket ticket;
    StrList secrets;
    StrList copies; /* the paths of fetched inputs that are kept for the checks */
    uint64_t admitted_ms;
    bool released; /* code may have run */
};

int runner_new(const RunConfig *config, Runner **ret_runner, Error *err)
{
    Runner *runner = alloc_zeroed(sizeof(*runner));

    runner->config = config;
    queue_init(&runner->queue, config->workers, config->queue);
    if (request_check_hosts("allow-host", &config->allowed_hosts, &config->allowed_hosts, err) <
            0 ||
        request_check_hosts("default-host", &config->default_hosts, &config->allowed_hosts, err) <
            0 ||
        store_open(config->state, config->install_folder, &runner->store, err) < 0 ||
        backend_new_local(config, &runner->backend, err) < 0) {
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
    store_close(runner->store);
    queue_destroy(&runner->queue);
    free(runner);
}

Store *runner_store(const Runner *runner)
{
    return runner->store;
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

static void run_free(Run *run)
{
    run->runner->backend->close(run->berth);
    queue_leave(&run->runner->queue, &run->ticket);
    for (size_t i = 0; i < run->copies.count; i++)
        unlink(run->copies.items[i]);
    strlist_free(&run->copies);
    strlist_free(&run->secrets);
    free(run);
}

static int vet(const Runner *runner, RunRequest *request, Error *err)
{
    const RunConfig *config = runner->config;

    if (request_check(request, err) < 0 || verify_admit(request, err) < 0 ||
        limits_resolve(&request->limits, &config->limits, err) < 0)
        return error_return(err);
    return request_check_hosts("network.allow", &request->allowed_hosts, &config->allowed_hosts,
                               err);
}

int runner_vet(Runner *runner, RunRequest *request, Inventory *ret_inventory, Error *err)
{
    Habitat habitat;
    Berth *berth;

    if (vet(runner, request, err) < 0 ||
        runner->backend->reserve(runner->backend, request, &berth, &habitat, err) < 0)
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
    Patron patron = { runner->backend, runner->store, request,
                      examination->artifacts ? examination->artifacts : &none, cancel };
    Ticket ticket = { .id = id_new(), .tenant = request->tenant };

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

/* A URL may give other bytes the next time, so the checks get those that the code had. */
static void arrange_copies(Run *run, RunRequest *request)
{
    for (size_t i = 0; request->expect.json && i < request->input_count; i++) {
        Input *input = &request->inputs[i];
        if (!input->url || input->copy_path)
            continue;

        Id id = id_new();
        input->copy_path = store_file_path(run->runner->store, &id);
        strlist_add(&run->copies, input->copy_path);
    }
}

int runner_admit(Runner *runner, RunRequest *request, Run **ret_run, Error *err)
{
    const RunConfig *config = runner->config;
    AUTO_FREE Run *run = alloc_zeroed(sizeof(*run));

    *run = (Run){
        .runner = runner,
        .request = request,
        .ticket = { .id = id_new(), .tenant = request->tenant },
    };
    if (vet(runner, request, err) < 0 ||
        runner->backend->reserve(runner->backend, request, &run->berth, &run->habitat, err) < 0)
        return error_return(err);
    if (queue_join(&runner->queue, &run->ticket, err) < 0) {
        runner->backend->close(run->berth);
        return error_return(err);
    }

    arrange_copies(run, request);
    run->admitted_ms = clock_now_ms();
    run->secrets = secrets_of(&request->env, &config->pass_env);
    if (record_begin(runner->store, &run->ticket.id, request, &run->habitat, &run->secrets, err) <
        0) {
        run_free(TAKE_PTR(run));
        return error_return(err);
    }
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
        .excerpt_bytes = run->request->limits.excerpt_bytes,
    };
}

static int use_berth(Run *run, const Attendant *attendant, RunResult *result, Error *err)
{
    const Runner *runner = run->runner;
    const Backend *backend = runner->backend;
    Collection collection = { runner->store, &runner->config->screen, run->request };
    Patron patron = { runner->backend, runner->store, run->request, &result->harvest.artifacts,
                      &attendant->cancel };
    bool is_checked = run->request->expect.json != NULL;

    if (backend->put_inputs(run->berth, &attendant->cancel, &result->report, err) < 0 ||
        (is_checked && verify_inputs(&patron, PURPOSE_CHECK_INPUTS, &result->checks, err) < 0))
        return error_return(err);
    if (verify_conclude(result))
        return 0;

    run->released = true;
    if (backend->execute(run->berth, attendant, &result->report, err) < 0)
        return error_return(err);

    result->ran = true;
    if (backend->collect(run->berth, &collection, &result->harvest, err) < 0)
        return error_return(err);
    classify_run(run->request, &run->habitat, result);
    return is_checked ? verify_result(&patron, result, err) : 0;
}

static void discard_files(Store *store, const StoredFiles *files)
{
    for (size_t i = 0; i < files->count; i++)
        store_discard_file(store, &files->items[i].id);
}

/* Nothing may be left of files that no record names. */
static void conclude_failure(const Run *run, RunResult *result, const Error *err)
{
    discard_files(run->runner->store, &result->harvest.artifacts);
    discard_files(run->runner->store, &result->harvest.displays);
    harvest_free(&result->harvest);
    result->verified_by = VERIFIED_BY_NONE;
    classify_failure(err, result);
}

static void record_result(const Run *run, RunResult *result)
{
    Store *store = run->runner->store;
    Error err;

    /* With the artifacts gone there may be room for a second try. */
    if (record_finish(store, result, &run->secrets, &err) < 0) {
        conclude_failure(run, result, &err);
        record_finish(store, result, &run->secrets, &err);
    }
}

bool run_perform(Run *run, const Attendant *attendant, RunResult *result)
{
    Backend *backend = run->runner->backend;
    Attendant ours = *attendant;
    Error err = { .code = ECANCELED };

    if (ours.cancel.request_fd < 0)
        ours.cancel.request_fd = run->ticket.cancel_fd;
    *result = empty_result(run);

    int status = queue_wait(&run->ticket, &ours.cancel);
    if (status == 0)
        status = backend->open(run->berth, &ours.cancel, &result->isolation, &err);
    result->queued_ms = clock_now_ms() - run->admitted_ms;
    if (status == 0)
        status = use_berth(run, &ours, result, &err);
    if (status < 0)
        conclude_failure(run, result, &err);
    record_result(run, result);

    bool started = run->released || result->outcome != OUTCOME_SYSTEM_ERROR;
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
