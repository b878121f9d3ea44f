#include "cluster/worker/job_handler.h"

#include "backend/local/operator_mounts.h"
#include "base/clock.h"
#include "cluster/protocol/env_advert.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"
#include "cluster/worker/call_server.h"
#include "cluster/worker/job_inputs.h"
#include "model/host_rule.h"

enum {
    FIRST_MESSAGE_MS = 60000,
    MOVE_MS = 600000,
};

typedef enum Progress {
    PROGRESS_NONE,
    PROGRESS_STAGED,
    PROGRESS_EXECUTED,
} Progress;

typedef struct JobSlot {
    ExecSpec spec;
    Codec codec; /* which that was read from, and points into */
    JobInputs inputs;
    Lease *lease;
    EnvInfo env_info;
    Report report;
    Progress progress;
} JobSlot;

typedef struct JobHandler {
    const WorkerContext *shared;
    Channel *channel;
    Cancel cancel;
    bool is_session;
    bool is_in_step;
    JobSlot main;
    JobSlot subrun;
    CallServer calls;
} JobHandler;

static void clear_slot(JobSlot *slot)
{
    job_inputs_free(&slot->inputs);
    spec_free(&slot->spec);
    codec_free(&slot->codec);
    report_free(&slot->report);
    slot->report = (Report){ 0 };
    slot->progress = PROGRESS_NONE;
}

static void close_slot(const JobHandler *handler, JobSlot *slot)
{
    if (slot->lease)
        handler->shared->backend->close(TAKE_PTR(slot->lease));
    clear_slot(slot);
}

static void mark_step(JobHandler *handler, bool is_in_step)
{
    if (handler->is_in_step && !is_in_step && handler->main.lease)
        handler->shared->backend->end_step(handler->main.lease);
    if (is_in_step != handler->is_in_step)
        handler->shared->on_work(handler->shared->context, is_in_step);
    handler->is_in_step = is_in_step;
}

static int out_of_turn(Error *err)
{
    return error_set(err, ERROR_CLUSTER_PROTOCOL,
                     "understand the service: a message came out of turn");
}

/* Reports a failure to the service, unless it is the channel that failed. */
static int fail(const JobHandler *handler, const JobSlot *slot, Error *err)
{
    if (err->kind == ERROR_INTERRUPTED || err->kind == ERROR_CLUSTER_PROTOCOL)
        return error_return(err);
    if (handler->shared->explain)
        handler->shared->explain(err);
    return rpc_send_failure(handler->channel, err, &slot->report, err);
}

/* A worker that has hosts of its own allows only what both allow. */
static int restrict_hosts(const RunConfig *config, ExecSpec *spec, Error *err)
{
    const StrList *own = &config->allowed_hosts;

    if (own->count) {
        AUTO(strlist_free) StrList services = spec->network.hosts;

        spec->network.hosts = (StrList){ 0 };
        host_rules_add_covered(&spec->network.hosts, &services, own);
        host_rules_add_covered(&spec->network.hosts, own, &services);
    }
    if (request_check_hosts("network.allow", &spec->allowed_hosts, &spec->network.hosts, err) < 0)
        return error_wrap(err, "use the worker that took the run");
    return 0;
}

/* Only its own config file makes a worker hide a folder. The caller must not learn which it is. */
static int check_mounts(const RunConfig *config, const ExecSpec *spec, const StrList *folders,
                        Error *err)
{
    const Tenant *tenant = tenants_find(&config->tenants, spec->tenant);

    for (size_t i = 0; tenant->mounts.count && i < folders->count; i++) {
        if (!mounts_would_show(config, tenant, folders->items[i]))
            continue;
        config_notice(
            config,
            "refused a run: a mount holds %s, which the service's config file gives to a tenant "
            "and this worker's does not",
            folders->items[i]);
        return error_set(err, ERROR_FAILED,
                         "use the worker that took the run: its mounts disagree with the "
                         "service's config file");
    }
    return 0;
}

/* A session keeps the lease of its first step. */
static int take_lease(const JobHandler *handler, JobSlot *slot, Error *err)
{
    Backend *backend = handler->shared->backend;
    Lease *parent = slot == &handler->subrun ? handler->main.lease : NULL;

    return slot->lease
               ? backend->validate_step(slot->lease, &slot->spec, err)
               : backend->reserve(backend, &slot->spec, parent, &slot->lease, &slot->env_info, err);
}

static int open_slot(const JobHandler *handler, JobSlot *slot, const JobSpec *job_spec, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_OPENED);
    Isolation isolation;

    if (restrict_hosts(handler->shared->config, &slot->spec, err) < 0 ||
        check_mounts(handler->shared->config, &slot->spec, &job_spec->section_folders, err) < 0 ||
        take_lease(handler, slot, err) < 0 ||
        handler->shared->backend->open(slot->lease, &slot->spec, &handler->cancel, &slot->env_info,
                                       &isolation, err) < 0)
        return error_return(err);
    codec_isolation(&rpc.codec, &isolation);
    worker_env_write(&rpc.codec, &slot->env_info, &job_spec->digest);

    /* A download must not count as time in the queue. */
    if (!spec_has_urls(&slot->spec))
        return rpc_send(handler->channel, &rpc, err);
    rpc_post(handler->channel, &rpc);
    return 0;
}

static int prepare(JobHandler *handler, RpcMessage *rpc, Error *err)
{
    const WorkerContext *shared = handler->shared;
    AUTO(job_spec_free) JobSpec job_spec = { 0 };
    AUTO(spec_free) ExecSpec spec = { 0 };

    job_spec_read(&rpc->codec, &job_spec, &spec);
    if (rpc_check(rpc, RPC_PREPARE, err) < 0)
        return error_return(err);

    JobSlot *slot = job_spec.is_subrun ? &handler->subrun : &handler->main;
    bool is_step = handler->is_session && !job_spec.is_subrun;
    if (is_step != spec_is_step(&spec) || (slot->lease && !is_step))
        return out_of_turn(err);
    if (is_step)
        mark_step(handler, true);

    clear_slot(slot);
    slot->spec = spec;
    slot->codec = rpc->codec;
    spec = (ExecSpec){ 0 };
    rpc->codec = (Codec){ 0 };
    slot->inputs = (JobInputs){ shared, handler->channel, .spec = &slot->spec };

    if (open_slot(handler, slot, &job_spec, err) < 0 || job_inputs_fetch(&slot->inputs, err) < 0 ||
        shared->backend->put_inputs(slot->lease, &handler->cancel, &slot->report, err) < 0)
        return fail(handler, slot, err);
    slot->progress = PROGRESS_STAGED;
    return job_inputs_report(&slot->inputs, err);
}

typedef struct Relay {
    Channel *channel;
    size_t sent[STREAM_COUNT];
} Relay;

static bool relay_output(void *context, Stream stream, Bytes bytes)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_OUTPUT);
    Relay *relay = context;

    codec_value(&rpc.codec, stream, STREAM_COUNT - 1);
    relay->sent[stream] += codec_bytes(&rpc.codec, bytes, UINT64_MAX).size;
    rpc_post(relay->channel, &rpc);
    return true;
}

/* If the service has gone, so does the run. */
static ToolAnswer relay_tool_calls(void *context, Bytes calls, Buffer *ret_results)
{
    const JobHandler *handler = context;
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_TOOL_CALLS);
    Error err;

    codec_bytes(&rpc.codec, calls, UINT64_MAX);
    handler->shared->on_work(handler->shared->context, false);

    bool is_answered =
        rpc_send(handler->channel, &rpc, &err) == 0 &&
        rpc_receive(handler->channel, CANCEL_NEVER, NO_DEADLINE, CODEC_LARGE, &rpc, &err) == 0;
    handler->shared->on_work(handler->shared->context, true);
    if (!is_answered)
        return TOOLS_CANCELLED;

    ToolAnswer answer = (ToolAnswer)codec_value(&rpc.codec, 0, TOOLS_ANSWERED);
    codec_buffer(&rpc.codec, ret_results, CODEC_LARGE);
    return rpc_check(&rpc, RPC_TOOL_RESULTS, &err) == 0 ? answer : TOOLS_CANCELLED;
}

static int execute(JobHandler *handler, RpcMessage *rpc, Error *err)
{
    JobSlot *slot = codec_value(&rpc->codec, 0, 1) ? &handler->subrun : &handler->main;
    bool is_streamed = codec_value(&rpc->codec, 0, 1);
    Relay relay = { .channel = handler->channel };
    ExecIO io = { handler->cancel, -1, is_streamed ? relay_output : NULL, &relay,
                  .tools = { relay_tool_calls, handler } };
    AUTO(rpc_free) RpcMessage answer = rpc_new(RPC_EXECUTED);

    if (rpc_check(rpc, RPC_EXECUTE, err) < 0 || slot->progress == PROGRESS_EXECUTED)
        return out_of_turn(err);

    /* It was sent ahead, and the service has been told since what went wrong. */
    if (slot->progress == PROGRESS_NONE)
        return 0;

    int status = handler->shared->backend->execute(slot->lease, &io, &slot->report, err);
    slot->progress = status < 0 ? PROGRESS_NONE : PROGRESS_EXECUTED;
    job_inputs_free(&slot->inputs);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_drop_front(&slot->report.streams[stream], relay.sent[stream]);
    if (status < 0)
        return fail(handler, slot, err);

    codec_report(&answer.codec, &slot->report, UINT64_MAX);
    report_free(&slot->report);
    return rpc_send(handler->channel, &answer, err);
}

/* The tenant's quota is the service's to keep. */
static int collect(JobHandler *handler, RpcMessage *rpc, Error *err)
{
    const WorkerContext *shared = handler->shared;
    JobSlot *slot = &handler->main;
    AUTO(collect_request_free) CollectRequest request = { 0 };
    AUTO(outputs_free) Outputs outputs = { .unkept_in = &shared->sink };
    Collection collection = { &shared->sink, &request.policy, &slot->spec, NULL,
                              handler->is_session ? &request.before : NULL };

    codec_collect_request(&rpc->codec, &request);
    if (rpc_check(rpc, RPC_COLLECT, err) < 0 || slot->progress == PROGRESS_STAGED)
        return out_of_turn(err);
    if (slot->progress == PROGRESS_NONE)
        return 0;
    if (shared->backend->collect(slot->lease, &collection, &outputs, err) < 0)
        return fail(handler, slot, err);
    return outputs_send(handler->channel, &shared->sink, &outputs, err);
}

static int dispatch(JobHandler *handler, RpcMessage *rpc, Error *err)
{
    switch (rpc->kind) {
    case RPC_PREPARE:
        return prepare(handler, rpc, err);
    case RPC_EXECUTE:
        return execute(handler, rpc, err);
    case RPC_COLLECT:
        return collect(handler, rpc, err);
    case RPC_LANES:
        return handler->is_session && handler->main.lease
                   ? call_server_start(&handler->calls, handler->shared->backend,
                                       handler->main.lease, handler->channel, rpc, err)
                   : out_of_turn(err);
    case RPC_CLOSE:
        if (codec_value(&rpc->codec, 0, 1))
            close_slot(handler, &handler->subrun);
        else
            mark_step(handler, false);
        return 0;
    default:
        return out_of_turn(err);
    }
}

/* After a drain, the service saves a session between two steps, and then hangs up. */
static int await_message(const JobHandler *handler, bool is_first, RpcMessage *rpc, Error *err)
{
    bool is_idle = handler->is_session && !handler->is_in_step;
    Cancel drain = { is_idle ? handler->shared->drain_fd : -1, -1 };
    uint64_t deadline_ms = is_first ? clock_now_ms() + FIRST_MESSAGE_MS : NO_DEADLINE;
    int status = rpc_receive(handler->channel, &drain, deadline_ms, CODEC_LARGE, rpc, err);

    return status != -ERROR_CANCELLED
               ? status
               : rpc_receive(handler->channel, CANCEL_NEVER, clock_now_ms() + MOVE_MS, CODEC_LARGE,
                             rpc, err);
}

bool job_handler_run(const WorkerContext *shared, Channel *channel, bool is_session)
{
    JobHandler handler = {
        shared, channel, { channel_interrupt_fd(channel), -1 }, .is_session = is_session
    };
    AUTO(rpc_free) RpcMessage rpc = { 0 };
    bool had_work = false;
    Error err = { 0 };

    while (await_message(&handler, !had_work, &rpc, &err) == 0) {
        had_work = true;
        if (dispatch(&handler, &rpc, &err) < 0)
            break;
    }
    if (err.kind != ERROR_INTERRUPTED && err.kind != ERROR_CANCELLED)
        config_notice(shared->config, "%s", err.message);
    mark_step(&handler, false);
    call_server_stop(&handler.calls);
    close_slot(&handler, &handler.subrun);
    close_slot(&handler, &handler.main);
    return had_work;
}
