#include "cluster/protocol/rpc.h"

#include "model/input.h"
#include "model/packages.h"
#include "sandbox/isolation.h"

enum {
    MAX_WAIT_STATUS = 0xffff,
    MAX_PORT = 0xffff,
    MAX_LISTED_EVENTS = 1000,
};

#define MAX_FAULT_BYTES MIB(16)

RpcMessage rpc_new(RpcKind kind)
{
    RpcMessage rpc = { .kind = kind };

    codec_value(&rpc.codec, kind, RPC_KIND_COUNT - 1);
    return rpc;
}

void rpc_free(RpcMessage *rpc)
{
    codec_free(&rpc->codec);
}

int rpc_send(Channel *channel, const RpcMessage *rpc, Error *err)
{
    return channel_send(channel, buffer_bytes(&rpc->codec.bytes))
               ? 0
               : error_set(err, ERROR_INTERRUPTED, "the channel has ended");
}

void rpc_post(Channel *channel, const RpcMessage *rpc)
{
    channel_post(channel, buffer_bytes(&rpc->codec.bytes));
}

static int protocol_error(Error *err)
{
    return error_set(err, ERROR_CLUSTER_PROTOCOL,
                     "understand the other end: it broke the protocol");
}

int rpc_receive(Channel *channel, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                RpcMessage *rpc, Error *err)
{
    rpc_free(rpc);
    rpc->codec.is_reading = true;

    int status = channel_receive(channel, cancel, deadline_ms, max_bytes, &rpc->codec.bytes);
    if (status == -ERROR_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (status == -ERROR_TOO_LARGE)
        return protocol_error(err);
    if (status < 0)
        return error_set(err, ERROR_INTERRUPTED, "the channel has ended");

    CODEC_NUMBER(&rpc->codec, rpc->kind, RPC_KIND_COUNT - 1);
    return rpc->codec.failed ? protocol_error(err) : 0;
}

int rpc_check(const RpcMessage *rpc, RpcKind kind, Error *err)
{
    return rpc->kind == kind && codec_is_whole(&rpc->codec) ? 0 : protocol_error(err);
}

/* Only the kinds that the runner tells apart, and none by which a back end steers it. */
void codec_error(Codec *codec, Error *error)
{
    static const ErrorKind kinds[] = { ERROR_FAILED,     ERROR_CANCELLED,  ERROR_FORBIDDEN,
                                       ERROR_INPUT,      ERROR_NO_PROGRAM, ERROR_NO_MEMORY,
                                       ERROR_NO_PACKAGE, ERROR_HUNG_UP };
    size_t index = ARRAY_SIZE(kinds) - 1;

    while (index && kinds[index] != error->kind)
        index--;
    CODEC_NUMBER(codec, index, ARRAY_SIZE(kinds) - 1);
    CODEC_CHARS(codec, error->message);
    if (codec->is_reading)
        error->kind = kinds[index];
}

int rpc_send_failure(Channel *channel, const Error *failure, const Report *report, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_FAILED);
    Report copy = report ? *report : (Report){ 0 };
    Error cause = *failure;

    codec_error(&rpc.codec, &cause);
    codec_report(&rpc.codec, &copy, UINT64_MAX);
    return rpc_send(channel, &rpc, err);
}

int rpc_read_failure(RpcMessage *rpc, uint64_t output_bytes, Report *report, Error *err)
{
    AUTO(report_free) Report unwanted = { 0 };

    *err = (Error){ 0 };
    codec_error(&rpc->codec, err);
    codec_report(&rpc->codec, report ? report : &unwanted, output_bytes);
    rpc_check(rpc, RPC_FAILED, err);
    return error_return(err);
}

void codec_isolation(Codec *codec, Isolation *isolation)
{
    static const char *const modes[] = { ISOLATION_NAMES NULL };
    static const char *const enforcers[] = { "cgroup2", "cgroup1", "watchdog", NULL };

    codec_word(codec, &isolation->mode, modes);
    codec_word(codec, &isolation->memory, enforcers);
    CODEC_NUMBER(codec, isolation->landlock_abi, INT16_MAX);
    CODEC_FLAG(codec, isolation->warm);
}

static void codec_exit_info(Codec *codec, ExitInfo *ending)
{
    CODEC_NUMBER(codec, ending->wait_status, MAX_WAIT_STATUS);
    CODEC_NUMBER(codec, ending->cause, KILLED_FOR_HOST_MEMORY);
    CODEC_NUMBER(codec, ending->wall_us, CODEC_LARGE);
    CODEC_NUMBER(codec, ending->cpu_us, CODEC_LARGE);
    CODEC_NUMBER(codec, ending->peak_memory_bytes, CODEC_LARGE);
    CODEC_NUMBER(codec, ending->peak_disk_bytes, CODEC_LARGE);
    CODEC_FLAG(codec, ending->out_of_processes);
    CODEC_FLAG(codec, ending->out_of_disk);
}

static void codec_events(Codec *codec, EventList *events)
{
    for (size_t i = 0; codec_next(codec, i, events->count, MAX_LISTED_EVENTS); i++) {
        Event event = codec->is_reading ? (Event){ 0 } : events->items[i];

        CODEC_NUMBER(codec, event.kind, EVENT_SYSCALL);
        CODEC_NUMBER(codec, event.source, SOURCE_PROGRAM);
        codec_label(codec, &event.detail);
        if (codec->is_reading) {
            event_add(events, event.kind, event.source, "%s", event.detail);
            free(event.detail);
        }
    }
}

void codec_connection(Codec *codec, Connection *connection)
{
    CODEC_CHARS(codec, connection->host);
    CODEC_CHARS(codec, connection->address);
    CODEC_NUMBER(codec, connection->port, MAX_PORT);
    CODEC_NUMBER(codec, connection->verdict, EGRESS_COUNT - 1);
    CODEC_NUMBER(codec, connection->sent_bytes, CODEC_LARGE);
    CODEC_NUMBER(codec, connection->received_bytes, CODEC_LARGE);
}

static void codec_connections(Codec *codec, ConnectionList *list)
{
    for (size_t i = 0; codec_next(codec, i, list->count, MAX_CONNECTIONS); i++)
        codec_connection(codec, CODEC_ITEM(codec, list->items, list->count, i));
}

void codec_report(Codec *codec, Report *report, uint64_t output_bytes)
{
    Buffer *streams = report->streams;

    codec_exit_info(codec, &report->ending);
    CODEC_NUMBER(codec, report->session_state, SESSION_LOST);
    CODEC_FLAG(codec, report->variables_lost);
    CODEC_CHARS(codec, report->slot_root.text);
    CODEC_FLAG(codec, report->disk_was_full);
    CODEC_FLAG(codec, report->lost_warmth);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        codec_buffer(codec, &streams[stream],
                     output_bytes - streams[STREAM_STDOUT].size - streams[STREAM_STDERR].size);
    codec_buffer(codec, &report->fault, MAX_FAULT_BYTES);
    codec_events(codec, &report->events);
    codec_connections(codec, &report->connections);
    codec_list(codec, &report->added_packages);
    codec_require(codec, packages_is_lock(&report->added_packages));
    CODEC_FLAG(codec, report->has_tracked_inputs);
    codec_labels(codec, &report->unopened_inputs, MAX_INPUTS);
}

void codec_call(Codec *codec, SessionCall *call)
{
    CallNumbers *numbers = &call->numbers;

    CODEC_NUMBER(codec, call->op, CALL_OP_COUNT - 1);
    CODEC_NUMBER(codec, numbers->offset, INT64_MAX);
    CODEC_NUMBER(codec, numbers->count, INT64_MAX);
    CODEC_NUMBER(codec, numbers->pid, INT32_MAX);
    CODEC_NUMBER(codec, numbers->flags, UINT32_MAX);
    CODEC_NUMBER(codec, numbers->terminal.columns, UINT16_MAX);
    CODEC_NUMBER(codec, numbers->terminal.rows, UINT16_MAX);
    call->path = codec_bytes(codec, call->path, KIB(64));
    call->data = codec_bytes(codec, call->data, MAX_CALL_BYTES);
}

void codec_call_reply(Codec *codec, CallReply *reply)
{
    CODEC_NUMBER(codec, reply->cause, INT16_MAX);
    CODEC_NUMBER(codec, reply->value, UINT64_MAX);
    codec_buffer(codec, &reply->data, MAX_CALL_BYTES);
    codec_report(codec, &reply->report, 0);
}
