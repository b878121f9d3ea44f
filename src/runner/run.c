/* One run, from its admission to its record. */
#include <string.h>
#include <sys/param.h>

#include "audit/record.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "check/verify.h"
#include "engine/classify.h"
#include "engine/input_retention.h"
#include "runner/runner_internal.h"
#include "runner/tool_calls.h"

struct Run {
    Runner *runner;
    const RunRequest *request;
    ExecSpec spec;
    const Tenant *tenant;
    RunOwner *owner; /* or NULL, if the lease is its own */
    Placement placement;
    QueueEntry queue_entry;
    StrList secrets;
    Redactor redactor; /* only while the record is being written */
    Record record;
    QuotaReservation for_inputs;
    QuotaReservation for_artifacts;
    ExecIO io;
    TableCheck table_check;
    ToolCalls tool_calls;
    uint64_t arrived_us;
    uint64_t admitted_ms;
    uint64_t admission_us;
    bool released; /* code may have run */
};

static void run_free(Run *run)
{
    table_check_end(&run->table_check);
    store_release(run->runner->store, &run->for_inputs);
    store_release(run->runner->store, &run->for_artifacts);
    if (!run->owner)
        placement_release(&run->placement);
    if (run->queue_entry.queue)
        queue_leave(&run->runner->queue, &run->queue_entry);
    record_free(&run->record);
    tool_calls_free(&run->tool_calls);
    redactor_free(&run->redactor);
    strlist_free(&run->secrets);
    spec_free(&run->spec);
    free(run);
}

static InputRetention retention_of(Run *run)
{
    Store *store = run->runner->store;

    return (InputRetention){ store, store_retention(store)->files_ms ? &run->for_inputs : NULL,
                             &run->redactor };
}

static int begin(Run *run, Error *err)
{
    const Runner *runner = run->runner;
    uint64_t quota_bytes = run->tenant->storage_bytes;
    AUTO(stored_files_free) StoredFiles kept = { 0 };
    InputRetention retention = retention_of(run);

    run->admitted_ms = clock_now_ms();
    run->secrets = secrets_of(&run->spec.env, &run->tenant->pass_env);
    secrets_add(&run->secrets, &run->spec.former_env);
    run->redactor = redactor_new(&run->secrets);
    run->record = (Record){ runner->store,
                            runner->config,
                            &run->queue_entry.id,
                            run->request,
                            &run->spec,
                            &run->redactor,
                            .tool_log = &run->tool_calls.log };

    /* Copies that only serve a replay leave half of a quota to the files that were asked for. */
    run->for_inputs = run->for_artifacts =
        (QuotaReservation){ .tenant = run->spec.tenant, .quota_bytes = quota_bytes };
    if (quota_bytes != LIMIT_UNSET)
        run->for_inputs.quota_bytes /= 2;

    if (store_check(runner->store, err) < 0)
        return error_wrap(err, "record the run");
    if (inputs_keep(&retention, &run->spec, &kept, err) == 0 &&
        record_begin(&run->record, &run->placement.env_info, &kept, err) == 0) {
        store_release(runner->store, &run->for_inputs);
        redactor_free(&run->redactor);
        return 0;
    }

    inputs_keep_fetched(&(InputRetention){ .store = runner->store }, &run->spec, &kept);
    store_discard_files(runner->store, &kept);
    return error_return(err);
}

static int admit(Run *run, Error *err)
{
    Runner *runner = run->runner;

    run->queue_entry = runner_queue_entry_for(runner, run->request, &run->spec);
    run->spec.has_neighbours = run->queue_entry.tenants > 1;
    if (runner_settle(runner, run->request, &run->spec, err) < 0)
        return error_return(err);
    if (!run->owner && execute_reserve(runner->backend, &run->spec, NULL, &run->placement, err) < 0)
        return error_return(err);
    if (run->owner)
        run->placement = *run->owner->placement;
    else
        run->queue_entry.group_name = run->placement.env_info.name;
    if (!(run->owner && run->owner->is_process) &&
        queue_join(&runner->queue, &run->queue_entry, err) < 0)
        return error_return(err);
    return begin(run, err);
}

int run_admit(Runner *runner, const RunRequest *request, ExecSpec *spec, RunOwner *owner,
              Run **ret_run, Error *err)
{
    Run *run = alloc_zeroed(sizeof(*run));

    *run = (Run){
        .runner = runner,
        .request = request,
        .spec = *spec,
        .tenant = tenants_find(&runner->config->tenants, request->tenant),
        .owner = owner,
        .arrived_us = clock_read_us(CLOCK_MONOTONIC),
    };
    *spec = (ExecSpec){ 0 };
    if (admit(run, err) < 0) {
        run_free(run);
        return error_return(err);
    }
    run->admission_us = clock_read_us(CLOCK_MONOTONIC) - run->arrived_us;
    *ret_run = run;
    return 0;
}

int runner_admit(Runner *runner, const RunRequest *request, Run **ret_run, Error *err)
{
    if (request_is_step(request))
        return error_set(err, ERROR_FAILED, "admit a step without its session");

    ExecSpec spec = spec_from_request(request);
    return run_admit(runner, request, &spec, NULL, ret_run, err);
}

const ExecSpec *run_spec(const Run *run)
{
    return &run->spec;
}

const Id *run_id(const Run *run)
{
    return &run->queue_entry.id;
}

int run_cancel_fd(const Run *run)
{
    return run->queue_entry.cancel_fd;
}

/* Its record is searched for each secret. */
void run_provide_tools(Run *run, ToolProvider provider)
{
    run->tool_calls = (ToolCalls){
        .spec = &run->spec,
        .provider = provider,
        .queue_entry = &run->queue_entry,
        .cancel = &run->io.cancel,
        .max_bytes = MIN(MAX_TOOL_CALLS_BYTES, MAX_SEARCHED_BYTES / MAX(run->secrets.count, 1)),
    };
}

static RunResult empty_result(const Run *run)
{
    return (RunResult){
        .id = *run_id(run),
        .environment = alloc_string(run->placement.env_info.name),
        .environment_digest = run->placement.env_info.inventory->digest,
        .phase_us[PHASE_ADMIT] = run->admission_us,
        .phase_began_us = run->arrived_us + run->admission_us,
        .limits = run->spec.limits,
        .session_id = run->request->session_id,
        .step = run->spec.step,
    };
}

static ParentRun parent_run_of(const Run *run, const RunResult *result,
                               const StoredFiles *artifacts)
{
    const ExecSpec *given = spec_of_sandbox(&run->spec);

    return (ParentRun){
        .backend = run->runner->backend,
        .sink = &run->runner->sink,
        .spec = &run->spec,
        .expect = &run->request->expect,
        .inputs = given->inputs,
        .input_count = given->input_count,
        .artifacts = artifacts,
        .cancel = &run->io.cancel,
        .lease = run->placement.lease,
        .store = run->runner->store,
        .environment_digest = &result->environment_digest,
        .install_folder = run->runner->config->install_folder,
        .quota_bytes = run->for_inputs.quota_bytes,
    };
}

static int on_opened(void *context, const EnvInfo *env_info, RunResult *result, Error *err)
{
    Run *run = context;

    result->environment_digest = env_info->inventory->digest;
    if (memcmp(env_info, &run->placement.env_info, sizeof(*env_info)) == 0 ||
        record_set_environment(&run->record, env_info, err) == 0)
        return 0;
    result->report.session_state = SESSION_LOST;
    return error_return(err);
}

static int on_staged(void *context, RunResult *result, Error *err)
{
    Run *run = context;

    if (run->owner)
        run->owner->on_staged(run->owner, &run->spec, &result->isolation);
    if (run->spec.is_checked) {
        ParentRun parent = parent_run_of(run, result, &result->outputs.artifacts);

        table_check_end(&run->table_check); /* of an earlier attempt */
        int status = verify_inputs(&parent, &run->table_check, result, err);
        if (result_end_phase(result, PHASE_VERIFY, status) < 0)
            return status;
    }
    if (verify_set_outcome(result))
        return 1;
    run->released = true;
    return 0;
}

/* A step's checks see the session's artifacts, and not only those that it has changed. */
static int on_classified(void *context, RunResult *result, Error *err)
{
    Run *run = context;

    if (run->tool_calls.has_timed_out && result->outcome == OUTCOME_CANCELLED) {
        result->report.ending.cause = KILLED_FOR_WALL_TIME;
        result_set_outcome(result, OUTCOME_TIMEOUT,
                           "The run waited for its tools for more than %s (limits.tool_wait_ms).",
                           quantity_format(run->spec.limits.tool_wait_ms, UNIT_MS).text);
    }
    if (!run->spec.is_checked)
        return 0;

    StoredFiles held = snapshot_artifacts(&result->outputs.snapshot);
    AUTO_FREE StoredFile *items = held.items;
    ParentRun parent = parent_run_of(run, result, run->owner ? &held : &result->outputs.artifacts);
    return result_end_phase(result, PHASE_VERIFY,
                            verify_result(&parent, &run->table_check, result, err));
}

static int execute(Run *run, RunResult *result, Error *err)
{
    static const ExecHooks hooks = { on_opened, on_staged, on_classified };
    const Runner *runner = run->runner;
    Collection collection = { &runner->sink, &runner->config->scan, &run->spec, &run->for_artifacts,
                              run->owner ? run->owner->before : NULL };
    ExecPlan plan = { &run->spec, &run->io, &collection, &hooks, run, run->admitted_ms };

    if (run->spec.tools.size && !run->tool_calls.provider.answer)
        return error_set(err, ERROR_FAILED, "run code whose tools nobody provides");
    if (run->owner && run->owner->on_turn(run->owner, &run->spec, &run->io.cancel, err) < 0)
        return error_return(err);
    return execute_plan(&run->placement, &plan, result, err);
}

/* Nothing may be left of files that no record names. */
static void conclude_failure(const Run *run, RunResult *result, const Error *err)
{
    result->outputs.unkept_in = &run->runner->sink;
    outputs_free(&result->outputs);
    result->verified_by = VERIFIED_BY_NONE;
    classify_failure(err, result);
}

static void record_result(Run *run, RunResult *result)
{
    const RunConfig *config = run->runner->config;
    AUTO(stored_files_free) StoredFiles fetched = { 0 };
    Store *store = run->runner->store;
    InputRetention retention = retention_of(run);
    Error err;

    run->redactor = redactor_new(&run->secrets);
    inputs_keep_fetched(&retention, &run->spec, &fetched);
    if (store_retention(store)->files_ms == 0)
        result->outputs.unkept_in = &run->runner->sink;

    if (run->owner && !run->owner->is_process)
        run->owner->on_result(run->owner, result);

    /* With the files gone there may be room for a second try. */
    if (record_finish(&run->record, result, &fetched, &err) < 0) {
        conclude_failure(run, result, &err);
        store_discard_files(store, &fetched);
        if (record_finish(&run->record, result, &(StoredFiles){ 0 }, &err) < 0)
            store_give_up_run(store, run_id(run));
    }
    result_end_phase(result, PHASE_RECORD, 0);
    if (config->observer.on_run)
        config->observer.on_run(config->observer.context, &run->spec, result,
                                clock_now_ms() - run->admitted_ms);
    if (run->owner && !run->owner->is_process)
        run->owner->on_recorded(run->owner, result);
}

static void end(Run *run)
{
    RunOwner *owner = run->owner;

    run_free(run);
    if (owner)
        owner->on_end(owner);
}

bool run_perform(Run *run, const ExecIO *io, RunResult *result)
{
    Error err = { .kind = ERROR_CANCELLED };

    run->io = *io;
    run->io.tools = (ToolHandler){ tool_calls_answer, &run->tool_calls };
    if (io->cancel.request_fd < 0)
        run->io.cancel.request_fd = run->queue_entry.cancel_fd;
    *result = empty_result(run);

    int status =
        result_end_phase(result, PHASE_QUEUE, queue_wait(&run->queue_entry, &run->io.cancel));
    result->queued_ms = clock_now_ms() - run->admitted_ms;
    if (status == 0)
        status = execute(run, result, &err);
    if (run->owner) /* which may close the lease */
        table_check_end(&run->table_check);
    if (status < 0)
        conclude_failure(run, result, &err);
    record_result(run, result);

    bool started = run->released ||
                   (result->step && result->report.session_state >= SESSION_REVERTED) ||
                   result->outcome != OUTCOME_SYSTEM_ERROR;
    end(run);
    return started;
}

void run_conclude(Run *run, Report *report, const Isolation *isolation, const Error *failure,
                  RunResult *ret_result)
{
    *ret_result = empty_result(run);
    ret_result->report = *report;
    ret_result->isolation = *isolation;
    ret_result->ran = !failure || failure->kind == ERROR_INTERRUPTED;
    *report = (Report){ 0 };
    result_end_phase(ret_result, PHASE_EXECUTE, 0);
    if (failure)
        classify_failure(failure, ret_result);
    else
        classify_run(&run->spec, &run->placement.env_info, ret_result);
    record_result(run, ret_result);
    run_free(run);
}

void run_abandon(Run *run)
{
    AUTO(result_free) RunResult result = empty_result(run);

    conclude_failure(run, &result, &(Error){ .kind = ERROR_CANCELLED });
    record_result(run, &result);
    end(run);
}
