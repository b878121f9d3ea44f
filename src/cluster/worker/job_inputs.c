#include "cluster/worker/job_inputs.h"

#include <fcntl.h>

/* One that can't fit is not sent, and so takes no room from other runs meanwhile. */
static int reserve_room(int fd, uint64_t bytes, Error *err)
{
    return fallocate(fd, 0, 0, (off_t)bytes) < 0 && errno == ENOSPC
               ? error_errno(err, "write to the state folder")
               : 0;
}

static int fetch_blob(const JobInputs *inputs, size_t index, const BlobRef *blob, Error *err)
{
    const WorkerContext *shared = inputs->shared;
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_WANT);
    AUTO_CLOSE int fd = -1;
    Id file;

    codec_value(&rpc.codec, index, CODEC_LARGE);
    cache_make_room(shared->cache, blob->bytes);
    if (shared->sink.create(shared->sink.context, &file, &fd, err) < 0)
        return error_return(err);
    if (reserve_room(fd, blob->bytes, err) < 0 || rpc_send(inputs->channel, &rpc, err) < 0 ||
        blob_receive(inputs->channel, blob, fd, err) < 0) {
        shared->sink.discard(shared->sink.context, &file);
        return error_return(err);
    }
    inputs->pins[index] = cache_add(shared->cache, inputs->spec->tenant, blob, &file);
    return 0;
}

static int fetch_input(const JobInputs *inputs, size_t index, Error *err)
{
    const WorkerContext *shared = inputs->shared;
    const FileSink *sink = &shared->sink;
    Input *input = &inputs->spec->inputs[index];
    BlobRef blob = { input->bytes, input->sha256 };

    if (input->kind == INPUT_URL &&
        (input->download.is_wanted_back || spec_is_step(inputs->spec))) {
        if (sink->create(sink->context, &input->file_id, NULL, err) < 0)
            return error_return(err);
        input->download.copy_path = sink->path(sink->context, &input->file_id);
    }
    if (input->kind != INPUT_STORED)
        return 0;

    inputs->pins[index] = cache_find(shared->cache, inputs->spec->tenant, &blob);
    if (!inputs->pins[index] && fetch_blob(inputs, index, &blob, err) < 0)
        return err->kind == ERROR_FAILED
                   ? error_wrap(err, "bring the input %s to the worker", input->name)
                   : error_return(err);
    input->file.path = cache_path(shared->cache, inputs->pins[index]);
    return 0;
}

int job_inputs_fetch(JobInputs *inputs, Error *err)
{
    inputs->pins = alloc_zeroed(inputs->spec->input_count * sizeof(void *));
    for (size_t i = 0; i < inputs->spec->input_count; i++)
        if (fetch_input(inputs, i, err) < 0)
            return error_return(err);
    return 0;
}

/* Once to list it in the message, and once more, with no message, to send it. */
static int return_copy(const JobInputs *inputs, const Input *input, BlobRef *blob, RpcMessage *rpc,
                       Error *err)
{
    AUTO_CLOSE int fd = -1;

    if (input->kind != INPUT_URL || !input->download.is_wanted_back)
        return 0;
    if ((fd = input_open(input)) < 0)
        return error_errno(err, "read what was fetched");
    if (!rpc)
        return blob_send(inputs->channel, blob, fd, bytes_of(""), CANCEL_NEVER, err);
    if (blob_of_file(fd, blob) < 0)
        return error_errno(err, "read what was fetched");
    codec_blob(&rpc->codec, blob, CODEC_LARGE);
    return 0;
}

int job_inputs_report(const JobInputs *inputs, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_STAGED);
    const ExecSpec *spec = inputs->spec;
    AUTO_FREE BlobRef *blobs = alloc_zeroed(spec->input_count * sizeof(BlobRef));

    for (size_t i = 0; i < spec->input_count; i++)
        if (return_copy(inputs, &spec->inputs[i], &blobs[i], &rpc, err) < 0)
            return error_return(err);
    rpc_post(inputs->channel, &rpc);
    for (size_t i = 0; i < spec->input_count; i++)
        if (return_copy(inputs, &spec->inputs[i], &blobs[i], NULL, err) < 0)
            return error_return(err);
    return 0;
}

void job_inputs_free(JobInputs *inputs)
{
    const WorkerContext *shared = inputs->shared;

    for (size_t i = 0; inputs->pins && i < inputs->spec->input_count; i++) {
        const Id *fetched = &inputs->spec->inputs[i].file_id;

        if (inputs->pins[i])
            cache_unpin(shared->cache, inputs->pins[i]);
        if (*fetched->text)
            shared->sink.discard(shared->sink.context, fetched);
    }
    free(inputs->pins);
    *inputs = (JobInputs){ 0 };
}
