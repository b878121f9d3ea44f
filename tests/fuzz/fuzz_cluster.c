/* What a service and a worker say to each other. Whatever is accepted must survive a round trip. */
#include "cluster/protocol/heartbeat.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"
#include "fuzz.h"
#include "model/file_info.h"

static const Limits limits = { .sandbox = { .disk_bytes = 4096, .output_bytes = 256 },
                               .artifacts = 4,
                               .artifact_bytes = 2048 };

static Codec turn_round(Codec *written)
{
    Codec reader = codec_reader(buffer_bytes(&written->bytes));

    codec_free(written);
    return reader;
}

static void report(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(report_free) Report first = { 0 };
    AUTO(report_free) Report second = { 0 };
    Isolation isolation = { 0 };
    Error error = { 0 };
    Codec out = { 0 };

    codec_report(&codec, &first, limits.sandbox.output_bytes);
    assert(first.streams[STREAM_STDOUT].size + first.streams[STREAM_STDERR].size <=
           limits.sandbox.output_bytes);

    bool is_accepted = !codec.failed;
    codec_error(&codec, &error);
    assert(error.kind != ERROR_WORKER_LOST && memchr(error.message, '\0', sizeof(error.message)));
    codec_isolation(&codec, &isolation);
    assert(isolation.mode && isolation.memory);
    if (!is_accepted)
        return;

    codec_report(&out, &first, UINT64_MAX);
    AUTO(codec_free) Codec again = turn_round(&out);
    codec_report(&again, &second, limits.sandbox.output_bytes);
    assert(codec_is_whole(&again) && second.events.count == first.events.count);
}

static void outputs(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(outputs_free) Outputs first = { 0 };
    AUTO(outputs_free) Outputs second = { 0 };
    Codec out = { 0 };

    codec_outputs(&codec, &first, &limits);
    if (!codec_is_whole(&codec))
        return;
    assert(first.artifacts.count <= limits.artifacts);

    codec_outputs(&out, &first, &limits);
    AUTO(codec_free) Codec again = turn_round(&out);
    codec_outputs(&again, &second, &limits);
    assert(codec_is_whole(&again) && second.snapshot.count == first.snapshot.count);
}

static void heartbeat(Bytes input)
{
    AUTO(adverts_free) EnvAdverts adverts = { 0 };
    AUTO(buffer_free) Buffer message = { 0 };
    Heartbeat first;
    Heartbeat second;

    if (!heartbeat_read(&input, &first))
        return;

    AUTO(codec_free) Codec codec = codec_reader(input);
    codec_adverts(&codec, &adverts);
    heartbeat_write(&first, bytes_of(""), &message);
    input = buffer_bytes(&message);
    assert(heartbeat_read(&input, &second) && second.state == first.state &&
           second.slots == first.slots);
}

static void worker_env(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(worker_env_free) WorkerEnv read = { 0 };

    worker_env_read(&codec, &read);
    assert(codec.position <= input.size);
}

static void job_spec(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(job_spec_free) JobSpec read = { 0 };
    AUTO(spec_free) ExecSpec spec = { 0 };

    job_spec_read(&codec, &read, &spec);
    for (size_t i = 0; i < spec.input_count && codec_is_whole(&codec); i++)
        assert(*spec.inputs[i].name != '/' && !input_path(&spec.inputs[i]));
}

/* The data of a reply is a sandbox's. */
static void call_reply(Bytes input)
{
    AUTO(codec_free) Codec codec = codec_reader(input);
    AUTO(call_reply_free) CallReply reply = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };

    codec_call_reply(&codec, &reply);
    buffer_append(&text, input);

    Bytes listing = buffer_bytes(&text);
    for (FileInfo info; file_info_take(&listing, &info);)
        assert(strlen(info.path) + strlen(info.target) < input.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = {
        report, outputs, heartbeat, worker_env, job_spec, call_reply
    };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
