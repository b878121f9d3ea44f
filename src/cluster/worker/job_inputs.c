#include "cluster/worker/job_inputs.h"

static int fetch_blob(const JobInputs *job_inputs, size_t index, const BlobRef *blob, Error *err)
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
    job_inputs->pins[index] =
        cache_add(worker_context->cache, job_inputs->spec->tenant, blob, &file);
    return 0;
}

static int fetch_input(const JobInputs *job_inputs, size_t index, Error *err)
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

    job_inputs->pins[index] = cache_find(worker_context->cache, job_inputs->spec->tenant, &blob);
    if (!job_inputs->pins[index] && fetch_blob(job_inputs, index, &blob, err) < 0)
        return err->kind == ERROR_FAILED
                   ? error_wrap(err, "bring the input %s to the worker", input->name)
                   : error_return(err);
    input->file.path = cache_path(worker_context->cache, job_inputs->pins[index]);
    return 0;
}

int job_inputs_fetch(JobInputs *job_inputs, Error *err)
{
    job_inputs->pins = alloc_zeroed(job_inputs->spec->input_count * sizeof(void *));
    for (size_t i = 0; i < job_inputs->spec->input_count; i++)
        if (fetch_input(job_inputs, i, err) < 0)
            return error_return(err);
    return 0;
}

/* Once to list it in the message, and once more, with no message, to send it. */
static int return_copy(const JobInputs *job_inputs, const Input *input, BlobRef *blob,
                       RpcMessage *rpc, Error *err)
{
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
    const ExecSpec *spec = job_inputs->spec;
    AUTO_FREE BlobRef *blobs = alloc_zeroed(spec->input_count * sizeof(BlobRef));

    for (size_t i = 0; i < spec->input_count; i++)
        if (return_copy(job_inputs, &spec->inputs[i], &blobs[i], &rpc, err) < 0)
            return error_return(err);
    rpc_post(job_inputs->channel, &rpc);
    for (size_t i = 0; i < spec->input_count; i++)
        if (return_copy(job_inputs, &spec->inputs[i], &blobs[i], NULL, err) < 0)
            return error_return(err);
    return 0;
}

void job_inputs_free(JobInputs *job_inputs)
{
    const WorkerContext *worker_context = job_inputs->worker_context;

    for (size_t i = 0; job_inputs->pins && i < job_inputs->spec->input_count; i++) {
        const Id *fetched = &job_inputs->spec->inputs[i].file_id;

        if (job_inputs->pins[i])
            cache_unpin(worker_context->cache, job_inputs->pins[i]);
        if (*fetched->text)
            worker_context->sink.discard(worker_context->sink.context, fetched);
    }
    free(job_inputs->pins);
    *job_inputs = (JobInputs){ 0 };
}
