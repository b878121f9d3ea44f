/* What a service and a worker say to each other. Whatever is accepted must survive a round trip. */
#include "cluster/protocol/heartbeat.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"
#include "fuzz.h"

static const Limits limits = { .sandbox = { .disk_bytes = 4096, .output_bytes = 256 },
                               .artifacts = 4,
                               .artifact_bytes = 2048 };

static Wire turn_round(Wire *written)
{
    Wire reader = wire_reader(buffer_bytes(&written->bytes));

    wire_free(written);
    return reader;
}

static void report(Bytes input)
{
    AUTO(wire_free) Wire wire = wire_reader(input);
    AUTO(report_free) Report first = { 0 };
    AUTO(report_free) Report second = { 0 };
    Isolation isolation = { 0 };
    Error error = { 0 };
    Wire out = { 0 };

    carry_report(&wire, &first, limits.sandbox.output_bytes);
    assert(first.streams[STREAM_STDOUT].size + first.streams[STREAM_STDERR].size <=
           limits.sandbox.output_bytes);
    carry_error(&wire, &error);
    assert(error.kind != ERROR_WORKER_LOST && memchr(error.message, '\0', sizeof(error.message)));
    carry_isolation(&wire, &isolation);
    assert(isolation.mode && isolation.memory);

    carry_report(&out, &first, UINT64_MAX);
    AUTO(wire_free) Wire again = turn_round(&out);
    carry_report(&again, &second, limits.sandbox.output_bytes);
    assert(wire_is_whole(&again) && second.events.count == first.events.count);
}

static void harvest(Bytes input)
{
    AUTO(wire_free) Wire wire = wire_reader(input);
    AUTO(harvest_free) Harvest first = { 0 };
    AUTO(harvest_free) Harvest second = { 0 };
    Wire out = { 0 };

    carry_harvest(&wire, &first, &limits);
    if (!wire_is_whole(&wire))
        return;
    assert(first.artifacts.count <= limits.artifacts);

    carry_harvest(&out, &first, &limits);
    AUTO(wire_free) Wire again = turn_round(&out);
    carry_harvest(&again, &second, &limits);
    assert(wire_is_whole(&again) && second.holdings.count == first.holdings.count);
}

static void card(Bytes input)
{
    AUTO(offers_free) Offers offers = { 0 };
    AUTO(buffer_free) Buffer message = { 0 };
    Card first;
    Card second;

    if (!card_read(&input, &first))
        return;

    AUTO(wire_free) Wire wire = wire_reader(input);
    carry_offers(&wire, &offers);
    card_write(&first, bytes_of(""), &message);
    input = buffer_bytes(&message);
    assert(card_read(&input, &second) && second.state == first.state &&
           second.slots == first.slots);
}

static void terrain(Bytes input)
{
    AUTO(wire_free) Wire wire = wire_reader(input);
    AUTO(terrain_free) Terrain read = { 0 };

    terrain_read(&wire, &read);
    assert(wire.position <= input.size);
}

static void commission(Bytes input)
{
    AUTO(wire_free) Wire wire = wire_reader(input);
    AUTO(commission_free) Commission read = { 0 };
    AUTO(spec_free) ExecSpec spec = { 0 };

    commission_read(&wire, &read, &spec);
    for (size_t i = 0; i < spec.input_count && wire_is_whole(&wire); i++)
        assert(*spec.inputs[i].name != '/' && !input_path(&spec.inputs[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { report, harvest, card, terrain, commission };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
