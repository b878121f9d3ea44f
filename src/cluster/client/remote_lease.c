#include "cluster/client/remote_lease.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "cluster/client/remote_calls.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"

#define SLACK_MS 300000     /* beyond its run's time, for a worker that only answers pings */
#define SLACK_BYTES MIB(64) /* of a message, beside output: mostly a session's list of files */

/* The local back end has a Lease of its own, and the runner looks into neither. */
typedef struct RemoteLease {
    const RunConfig *config;
    const ExecSpec *spec;

    EnvAdvert advert;
    WorkerEnv worker_env;
    Assignment own;
    Assignment *assignment; /* a subrun's is that of its run */
    BlobRef *blobs; /* for each input; it has a hash for as long as the worker may ask for it */
    uint64_t deadline_ms; /* for the worker's answer */
    bool is_open;
    bool executes_ahead;
    RemoteCalls calls;
} RemoteLease;

static RemoteLease *remote_of(const Lease *lease)
{
    return (RemoteLease *)lease;
}

static bool is_subrun(const RemoteLease *remote)
{
    return remote->assignment != &remote->own;
}

static int remote_lease_reserve(Backend *backend, const ExecSpec *spec, Lease *parent,
                                Lease **ret_lease, EnvInfo *ret_env_info, Error *err)
{
    RemoteClient *client = (RemoteClient *)backend;
    const RunConfig *config = client->config;
    const Tenant *tenant = tenants_find(&config->tenants, spec->tenant);
    Requirements need;
    AUTO_FREE RemoteLease *remote = alloc_zeroed(sizeof(*remote));

    if (parent) {
        if (advert_check(&remote_of(parent)->advert, spec->language, err) < 0)
            return error_return(err);
        remote->advert = advert_copy(&remote_of(parent)->advert, tenant);
        remote->assignment = remote_of(parent)->assignment;
    } else {
        if (client->find(client, spec, &need, &remote->advert, err) < 0)
            return error_return(err);
        need.environment = remote->advert.name;
        need.is_session = spec_is_step(spec);
        remote->own = assignment_new(client, &need, spec->tenant);
        remote->assignment = &remote->own;
        remote_calls_init(&remote->calls, &tenant->pass_env);
    }
    remote->config = config;
    *ret_env_info = (EnvInfo){ remote->advert.name, &remote->advert.inventory,
                               &remote->worker_env.visible_paths, &remote->advert.mounts };
    *ret_lease = (Lease *)TAKE_PTR(remote);
    return 0;
}

static void remote_lease_release(Lease *lease)
{
    RemoteLease *remote = remote_of(lease);
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_CLOSE);

    codec_value(&rpc.codec, is_subrun(remote), 1);
    if (remote->is_open && remote->assignment->has_worker)
        rpc_post(remote->assignment->channel, &rpc);
    remote->is_open = false;
}

static int remote_lease_validate_step(const Lease *lease, const ExecSpec *step, Error *err)
{
    return advert_check(&remote_of(lease)->advert, step->language, err);
}

/* For one call of the vtable. */
static uint64_t deadline_of(const RemoteLease *remote)
{
    uint64_t wall_ms = MIN(remote->spec->limits.sandbox.wall_ms, CODEC_LARGE);

    return clock_now_ms() + wall_ms * MAX_STRETCH * remote->assignment->slowdown + SLACK_MS;
}

/* `report` may be NULL. */
static int receive(RemoteLease *remote, RpcMessage *rpc, Report *report, Error *err)
{
    uint64_t output_bytes = remote->spec->limits.sandbox.output_bytes;

    if (rpc_receive(remote->assignment->channel, CANCEL_NEVER, remote->deadline_ms,
                    MIN(output_bytes, CODEC_LARGE) + SLACK_BYTES, rpc, err) < 0)
        return error_return(err);
    return rpc->kind == RPC_FAILED ? rpc_read_failure(rpc, output_bytes, report, err) : 0;
}

/* After this, the two ends would not agree on what comes next. */
static int fail_out_of_sync(Error *err)
{
    if (err->kind != ERROR_INTERRUPTED)
        err->kind = ERROR_CLUSTER_PROTOCOL;
    return error_return(err);
}

static int write_job_spec(RemoteLease *remote, RpcMessage *rpc, Error *err)
{
    const RunConfig *config = remote->config;
    const Tenant *tenant = tenants_find(&config->tenants, remote->spec->tenant);
    AUTO(job_spec_free)
    JobSpec job_spec = { is_subrun(remote), remote->advert.inventory.digest,
                         .section_folders = { 0 } };

    if (remote->assignment->client->shares_folders)
        job_spec.section_folders = tenants_section_folders(&config->tenants);
    free(remote->blobs);
    remote->blobs = alloc_zeroed(remote->spec->input_count * sizeof(BlobRef));
    return job_spec_write(&rpc->codec, &job_spec, remote->spec, &tenant->pass_env, remote->blobs,
                          err);
}

/* A plain run's COLLECT is known beforehand, and sending it ahead saves a round trip. */
static bool collects_ahead(const RemoteLease *remote)
{
    return !is_subrun(remote) && !remote->assignment->need.is_session && !remote->spec->tools.size;
}

static int ask_for_outputs(const RemoteLease *remote, const Collection *collection, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_COLLECT);

    collect_request_write(&rpc.codec, collection);
    return rpc_send(remote->assignment->channel, &rpc, err);
}

static int ask_to_execute(const RemoteLease *remote, bool is_streamed, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_EXECUTE);
    Collection plain = { .policy = &remote->config->scan };

    codec_value(&rpc.codec, is_subrun(remote), 1);
    codec_value(&rpc.codec, is_streamed, 1);
    if (rpc_send(remote->assignment->channel, &rpc, err) < 0)
        return error_return(err);
    return collects_ahead(remote) ? ask_for_outputs(remote, &plain, err) : 0;
}

/* So does sending EXECUTE ahead, if nothing comes between staging and executing. */
static bool may_execute_ahead(const RemoteLease *remote)
{
    const ExecSpec *spec = remote->spec;

    for (size_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].kind == INPUT_URL || *remote->blobs[i].sha256.text)
            return false;

    /* `cloche run` shows output as it comes, though its request does not say so. */
    return !remote->config->is_one_shot && collects_ahead(remote) && !spec->is_checked &&
           !spec->stream && !spec_has_network(spec);
}

static int open_lease(RemoteLease *remote, const Cancel *cancel, Isolation *ret_isolation,
                      Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_PREPARE);
    Isolation isolation = { 0 };

    if (write_job_spec(remote, &rpc, err) < 0 ||
        assignment_await_worker(remote->assignment, cancel, err) < 0)
        return error_return(err);

    remote->is_open = true;
    remote->deadline_ms = deadline_of(remote);
    remote->executes_ahead = may_execute_ahead(remote);
    if (rpc_send(remote->assignment->channel, &rpc, err) < 0 ||
        (remote->executes_ahead && ask_to_execute(remote, false, err) < 0) ||
        receive(remote, &rpc, NULL, err) < 0)
        return error_return(err);
    codec_isolation(&rpc.codec, &isolation);
    codec_require(&rpc.codec, strcmp(isolation.mode, remote->assignment->need.isolation) == 0);
    worker_env_read(&rpc.codec, &remote->worker_env);
    if (rpc_check(&rpc, RPC_OPENED, err) < 0)
        return error_return(err);
    if (remote->assignment->client->amend)
        remote->assignment->client->amend(remote->assignment, &isolation, &remote->worker_env);
    *ret_isolation = isolation;
    return 0;
}

static int remote_lease_open(Lease *lease, const ExecSpec *spec, const Cancel *cancel,
                             EnvInfo *env_info, Isolation *ret_isolation, Error *err)
{
    RemoteLease *remote = remote_of(lease);

    remote->spec = spec;
    if (assignment_handle_loss(remote->assignment, open_lease(remote, cancel, ret_isolation, err),
                               err) < 0)
        return error_return(err);
    env_info->mounts = &remote->worker_env.mounts;
    if (remote->worker_env.is_unexpected)
        env_info->inventory = &remote->worker_env.inventory;
    return 0;
}

/* A worker can ask for no file but its own run's, and for each just once. */
static int send_input(RemoteLease *remote, RpcMessage *rpc, const Cancel *cancel, Error *err)
{
    size_t index = codec_value(&rpc->codec, 0, CODEC_LARGE);
    Channel *channel = remote->assignment->channel;

    codec_require(&rpc->codec,
                  index < remote->spec->input_count && *remote->blobs[index].sha256.text);
    if (rpc_check(rpc, RPC_WANT, err) < 0)
        return error_return(err);

    const Input *input = &remote->spec->inputs[index];
    AUTO_CLOSE int fd = input_is_file(input) ? input_open_or_explain(input, err) : -1;
    BlobRef blob = remote->blobs[index];
    remote->blobs[index] = (BlobRef){ 0 };
    if (input_is_file(input) && fd < 0)
        return rpc_send_failure(channel, err, NULL, err);
    return blob_send(channel, &blob, fd, fd < 0 ? input->memory.content : bytes_of(""), cancel,
                     err);
}

/* An earlier attempt may have left a copy. */
static int receive_download(const RemoteLease *remote, const Input *input, const BlobRef *blob,
                            Error *err)
{
    unlink(input->download.copy_path);

    AUTO_CLOSE int fd = file_create(AT_FDCWD, input->download.copy_path, STORED_FILE_MODE);
    if (fd < 0)
        return error_errno(err, "make a file for the input %s", input->name);
    if (blob_receive(remote->assignment->channel, blob, fd, err) == 0)
        return 0;
    unlink(input->download.copy_path);
    return error_wrap(err, "keep a copy of the input %s", input->name);
}

static int stage(RemoteLease *remote, const Cancel *cancel, Report *report, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = { 0 };
    uint64_t room = remote->config->network_bytes;

    do {
        remote->deadline_ms = deadline_of(remote);
        if (receive(remote, &rpc, report, err) < 0 ||
            (rpc.kind == RPC_WANT && send_input(remote, &rpc, cancel, err) < 0))
            return error_return(err);
    } while (rpc.kind == RPC_WANT);

    for (size_t i = 0; i < remote->spec->input_count && rpc.kind == RPC_STAGED; i++) {
        const Input *input = &remote->spec->inputs[i];
        BlobRef blob = { 0 };

        if (input->kind != INPUT_URL || !input_path(input))
            continue;
        codec_blob(&rpc.codec, &blob, room);
        room -= blob.bytes;
        if (!rpc.codec.failed && receive_download(remote, input, &blob, err) < 0)
            return fail_out_of_sync(err);
    }
    if (rpc_check(&rpc, RPC_STAGED, err) < 0)
        return error_return(err);
    return spec_is_step(remote->spec) ? remote_calls_open(&remote->calls, remote->assignment, err)
                                      : 0;
}

static int remote_lease_put_inputs(Lease *lease, const Cancel *cancel, Report *report, Error *err)
{
    return assignment_handle_loss(remote_of(lease)->assignment,
                                  stage(remote_of(lease), cancel, report, err), err);
}

static int forward_output(RemoteLease *remote, RpcMessage *rpc, const ExecIO *io, Report *report,
                          Error *err)
{
    Buffer *streams = report->streams;
    uint64_t room = remote->spec->limits.sandbox.output_bytes - streams[STREAM_STDOUT].size -
                    streams[STREAM_STDERR].size;
    Stream stream = (Stream)codec_value(&rpc->codec, 0, STREAM_COUNT - 1);
    Bytes bytes = codec_bytes(&rpc->codec, bytes_of(""), room);

    codec_require(&rpc->codec, io->on_output && bytes.size);
    if (rpc_check(rpc, RPC_OUTPUT, err) < 0)
        return error_return(err);

    remote->assignment->unrepeatable = "some of its output had been streamed";
    buffer_append(&streams[stream], bytes);
    if (io->on_output && !io->on_output(io->context, stream, bytes))
        channel_interrupt(remote->assignment->channel);
    return 0;
}

/* The wait is not the worker's time. */
static int answer_tool_calls(RemoteLease *remote, RpcMessage *rpc, const ExecIO *io, Error *err)
{
    AUTO(rpc_free) RpcMessage answer = rpc_new(RPC_TOOL_RESULTS);
    AUTO(buffer_free) Buffer results = { 0 };
    Bytes calls = codec_bytes(&rpc->codec, bytes_of(""), 2 * MAX_TOOL_INPUT_BYTES);
    uint64_t began_ms = clock_now_ms();

    codec_require(&rpc->codec, remote->spec->tools.size > 0);
    if (rpc_check(rpc, RPC_TOOL_CALLS, err) < 0)
        return error_return(err);

    remote->assignment->unrepeatable = "it had called tools";
    codec_value(&answer.codec, io->tools.answer(io->tools.context, calls, &results),
                TOOLS_ANSWERED);
    codec_buffer(&answer.codec, &results, CODEC_LARGE);
    remote->deadline_ms += clock_now_ms() - began_ms;
    return rpc_send(remote->assignment->channel, &answer, err);
}

static int execute(RemoteLease *remote, const ExecIO *io, Report *report, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = { 0 };

    remote->deadline_ms = deadline_of(remote);
    if (spec_has_network(remote->spec))
        remote->assignment->unrepeatable = "it had the network";
    if (!remote->executes_ahead && ask_to_execute(remote, io->on_output != NULL, err) < 0)
        return error_return(err);
    do {
        if (receive(remote, &rpc, report, err) < 0 ||
            (rpc.kind == RPC_OUTPUT && forward_output(remote, &rpc, io, report, err) < 0) ||
            (rpc.kind == RPC_TOOL_CALLS && answer_tool_calls(remote, &rpc, io, err) < 0))
            return error_return(err);
    } while (rpc.kind == RPC_OUTPUT || rpc.kind == RPC_TOOL_CALLS);

    codec_report(&rpc.codec, report, remote->spec->limits.sandbox.output_bytes);
    return rpc_check(&rpc, RPC_EXECUTED, err);
}

static int remote_lease_execute(Lease *lease, const ExecIO *io, Report *report, Error *err)
{
    return assignment_handle_loss(remote_of(lease)->assignment,
                                  execute(remote_of(lease), io, report, err), err);
}

static int collect(RemoteLease *remote, const Collection *collection, Outputs *outputs, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = { 0 };

    remote->deadline_ms = deadline_of(remote);
    if ((!collects_ahead(remote) && ask_for_outputs(remote, collection, err) < 0) ||
        receive(remote, &rpc, NULL, err) < 0)
        return error_return(err);
    if (outputs_receive(remote->assignment->channel, &rpc, remote->config->state, collection,
                        outputs, err) < 0)
        return fail_out_of_sync(err);
    return 0;
}

static int remote_lease_collect(Lease *lease, const Collection *collection, Outputs *outputs,
                                Error *err)
{
    return assignment_handle_loss(remote_of(lease)->assignment,
                                  collect(remote_of(lease), collection, outputs, err), err);
}

static void remote_lease_close(Lease *lease)
{
    RemoteLease *remote = remote_of(lease);

    if (is_subrun(remote))
        remote_lease_release(lease);
    remote_calls_close(&remote->calls);
    assignment_close(&remote->own);
    advert_free(&remote->advert);
    worker_env_free(&remote->worker_env);
    free(remote->blobs);
    free(remote);
}

static int remote_lease_call(Lease *lease, const SessionCall *call, CallReply *reply, Error *err)
{
    Assignment *own = &remote_of(lease)->own;
    bool tells = own->client->on_pause != NULL;

    if (tells && call->op == CALL_RESUME && !own->client->on_pause(own, false))
        return error_set(err, ERROR_INTERRUPTED, "the session's worker has stopped");

    int status = remote_calls_make(&remote_of(lease)->calls, call, reply, err);
    if (tells && call->op == CALL_PAUSE && status == 0)
        own->client->on_pause(own, true);
    return status;
}

static bool remote_lease_is_draining(const Lease *lease)
{
    const Assignment *own = &remote_of(lease)->own;

    return own->client->is_draining(own);
}

/* The next step may get any worker. */
static void remote_lease_reset(Lease *lease)
{
    RemoteLease *remote = remote_of(lease);

    remote_calls_close(&remote->calls);
    assignment_close(&remote->own);
    remote->own = assignment_new(remote->own.client, &remote->own.need, remote->own.tenant);
    remote->is_open = false;
}

void remote_lease_fill_backend(Backend *backend)
{
    backend->reserve = remote_lease_reserve;
    backend->validate_step = remote_lease_validate_step;
    backend->open = remote_lease_open;
    backend->put_inputs = remote_lease_put_inputs;
    backend->execute = remote_lease_execute;
    backend->collect = remote_lease_collect;
    backend->close = remote_lease_close;
    backend->call = remote_lease_call;
    backend->is_draining = ((RemoteClient *)backend)->is_draining ? remote_lease_is_draining : NULL;
    backend->reset = remote_lease_reset;
    backend->end_step = remote_lease_release;
}
