#include "run/runner.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "run/backend.h"
#include "run/classify.h"
#include "run/queue.h"
#include "run/record.h"
#include "run/secrets.h"

struct Runner {
    const RunConfig *config;
    Store *store;
    Backend *backend;
    Queue queue;
};

struct Run {
    Runner *runner;
    const RunRequest *request;
    Ticket ticket;
    StrList secrets;
    uint64_t admitted_ms;
    bool released; /* code may have run */
};

int runner_new(const RunConfig *config, Runner **ret_runner, Error *err)
{
    Runner *runner = alloc_zeroed(sizeof(*runner));

    runner->config = config;
    queue_init(&runner->queue, config->workers, config->queue);
    if (store_open(config->state, config->install_folder, &runner->store, err) < 0 ||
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
    queue_leave(&run->runner->queue, &run->ticket);
    strlist_free(&run->secrets);
    free(run);
}

int runner_admit(Runner *runner, RunRequest *request, Run **ret_run, Error *err)
{
    if (request_check(request, err) < 0 ||
        limits_resolve(&request->limits, &runner->config->limits, err) < 0 ||
        runner->backend->accepts(runner->backend, request, err) < 0)
        return error_return(err);

    Run *run = alloc_zeroed(sizeof(*run));
    *run = (Run){
        .runner = runner,
        .request = request,
        .ticket = { .id = id_new(), .tenant = request->tenant },
        .admitted_ms = clock_now_ms(),
    };
    if (queue_join(&runner->queue, &run->ticket, err) < 0) {
        free(run);
        return error_return(err);
    }

    run->secrets = secrets_of(&request->env, &runner->config->pass_env);
    if (record_begin(runner->store, &run->ticket.id, request, &run->secrets, err) < 0) {
        run_free(run);
        return error_return(err);
    }
    *ret_run = run;
    return 0;
}

const Id *run_id(const Run *run)
{
    return &run->ticket.id;
}

static int use_berth(Run *run, Berth *berth, const Attendant *attendant, RunResult *result,
                     Error *err)
{
    const Runner *runner = run->runner;
    const Backend *backend = runner->backend;
    Collection collection = { runner->store, &runner->config->screen, run->request };

    if (backend->put_inputs(berth, run->request, err) < 0)
        return error_return(err);

    run->released = true;
    if (backend->execute(berth, run->request, attendant, &result->report, err) < 0)
        return error_return(err);

    result->ran = true;
    if (backend->collect(berth, &collection, &result->harvest, err) < 0)
        return error_return(err);
    classify_run(run->request, backend->runtime_paths, result);
    return 0;
}

/* Nothing may be left of files that no record names. */
static void conclude_failure(const Run *run, RunResult *result, const Error *err)
{
    const StoredFiles *artifacts = &result->harvest.artifacts;

    for (size_t i = 0; i < artifacts->count; i++)
        store_discard_file(run->runner->store, &artifacts->items[i].id);
    harvest_free(&result->harvest);

    if (err->code == ECANCELED)
        result_conclude(result, OUTCOME_CANCELLED, "The run was cancelled before it started.");
    else
        result_conclude(result, OUTCOME_SYSTEM_ERROR, "Cloche failed: %s.", err->message);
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
    Berth *berth = NULL;

    if (ours.cancel.request_fd < 0)
        ours.cancel.request_fd = run->ticket.cancel_fd;
    *result =
        (RunResult){ .id = *run_id(run), .excerpt_bytes = run->request->limits.excerpt_bytes };

    int status = queue_wait(&run->ticket, &ours.cancel);
    if (status == 0)
        status =
            backend->open(backend, run->request, &ours.cancel, &berth, &result->isolation, &err);
    result->queued_ms = clock_now_ms() - run->admitted_ms;
    if (status == 0)
        status = use_berth(run, berth, &ours, result, &err);
    if (status < 0)
        conclude_failure(run, result, &err);
    record_result(run, result);

    bool started = run->released || result->outcome != OUTCOME_SYSTEM_ERROR;
    if (berth)
        backend->close(berth);
    run_free(run);
    return started;
}

void run_abandon(Run *run)
{
    AUTO(result_free) RunResult result = { .id = *run_id(run) };

    conclude_failure(run, &result, &(Error){ .code = ECANCELED });
    record_result(run, &result);
    run_free(run);
}
