#include "cluster/worker/job_inputs.h"

static int fetch_blob(const JobInputs *job_inputs, size_t index, const BlobRef *blob,
                      Cached **ret_cached, Error *err)
{
    const WorkerContext *worker_context = job_inputs->worker_context;
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_WANT);
    AUTO_CLOSE int fd = -1;
    Id file;

    codec_value(&rpc.codec, index, CODEC_LARGE);
    cache_make_room(worker_context->cache, blob->bytes);
    if (worker_context->sink.create(worker_context->sink.context, &file, &fd, err) < 0)
        return error_return(err);
    if (rpc_send(job_inputs->channel, &rpc, err) < 0 ||
        transfer_receive(job_inputs->channel, blob, fd, err) < 0) {
        worker_context->sink.discard(worker_context->sink.context, &file);
        return error_return(err);
    }
    *ret_cached = cache_add(worker_context->cache, job_inputs->spec->tenant, blob, &file);
    return 0;
}

static int fetch_input(const JobInputs *job_inputs, size_t index, PinnedInput *pinned, Error *err)
{
    const WorkerContext *worker_context = job_inputs->worker_context;
    const FileSink *sink = &worker_context->sink;
    Input *input = &job_inputs->spec->inputs[index];
    BlobRef blob = { input->bytes, input->sha256 };

    if (input->kind == INPUT_URL &&
        (input->download.is_wanted_back || spec_is_step(job_inputs->spec))) {
        if (sink->create(sink->context, &input->file_id, NULL, err) < 0)
            return error_return(err);
        input->download.copy_path = sink->path(sink->context, &input->file_id);
    }
    if (input->kind != INPUT_STORED)
        return 0;

    pinned->cached = cache_find(worker_context->cache, job_inputs->spec->tenant, &blob);
    if (!pinned->cached && fetch_blob(job_inputs, index, &blob, &pinned->cached, err) < 0)
        return err->kind == ERROR_FAILED
                   ? error_wrap(err, "bring the input %s to the worker", input->name)
                   : error_return(err);
    input->file.path = cache_path(worker_context->cache, pinned->cached);
    return 0;
}

int job_inputs_fetch(JobInputs *job_inputs, Error *err)
{
    for (size_t i = 0; i < job_inputs->spec->input_count; i++)
        if (fetch_input(job_inputs, i, ARRAY_PUSH(job_inputs->pinned_inputs, job_inputs->count),
                        err) < 0)
            return error_return(err);
    return 0;
}

/* Once to list it in the message, and once more, with no message, to send it. */
static int return_copy(const JobInputs *job_inputs, size_t index, RpcMessage *rpc, Error *err)
{
    const Input *input = &job_inputs->spec->inputs[index];
    BlobRef *blob = &job_inputs->pinned_inputs[index].fetched;
    AUTO_CLOSE int fd = -1;

    if (input->kind != INPUT_URL || !input->download.is_wanted_back)
        return 0;
    if ((fd = input_open(input)) < 0)
        return error_errno(err, "read what was fetched");
    if (!rpc)
        return transfer_send(job_inputs->channel, blob, fd, bytes_of(""), CANCEL_NEVER, err);
    if (blob_of_file(fd, blob) < 0)
        return error_errno(err, "read what was fetched");
    codec_blob(&rpc->codec, blob, CODEC_LARGE);
    return 0;
}

int job_inputs_report(const JobInputs *job_inputs, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_STAGED);

    for (size_t i = 0; i < job_inputs->count; i++)
        if (return_copy(job_inputs, i, &rpc, err) < 0)
            return error_return(err);
    rpc_post(job_inputs->channel, &rpc);
    for (size_t i = 0; i < job_inputs->count; i++)
        if (return_copy(job_inputs, i, NULL, err) < 0)
            return error_return(err);
    return 0;
}

void job_inputs_free(JobInputs *job_inputs)
{
    for (size_t i = 0; i < job_inputs->count; i++) {
        const PinnedInput *pinned = &job_inputs->pinned_inputs[i];
        const Id *fetched = &job_inputs->spec->inputs[i].file_id;

        if (pinned->cached)
            cache_unpin(job_inputs->worker_context->cache, pinned->cached);
        if (*fetched->text)
            job_inputs->worker_context->sink.discard(job_inputs->worker_context->sink.context,
                                                     fetched);
    }
    free(job_inputs->pinned_inputs);
    *job_inputs = (JobInputs){ 0 };
}
