#include "cluster/client/remote_calls.h"

#include "base/clock.h"
#include "base/lock.h"

enum {
    CONNECT_TIMEOUT_MS = 10000,
    REPLY_TIMEOUT_MS = 3600000, /* for a worker that only answers pings */
};

void remote_calls_init(RemoteCalls *calls, const StrList *pass_env)
{
    calls->pass_env = pass_env;
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        pthread_mutex_init(&calls->lanes[lane].mutex, NULL);
}

int remote_calls_open(RemoteCalls *calls, const Assignment *assignment, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_LANES);

    if (calls->lanes[LANE_COUNT - 1].channel)
        return 0;
    remote_calls_close(calls);
    for (Lane lane = 0; lane < LANE_COUNT; lane++) {
        Id id = id_new();

        CODEC_CHARS(&rpc.codec, id.text);
        if (channel_expect_beside(assignment->channel, &id, &calls->lanes[lane].channel, err) < 0)
            return error_return(err);
    }
    rpc_post(assignment->channel, &rpc);
    return 0;
}

void remote_calls_close(RemoteCalls *calls)
{
    for (Lane lane = 0; lane < LANE_COUNT; lane++) {
        channel_free(TAKE_PTR(calls->lanes[lane].channel));
        calls->lanes[lane].is_connected = false;
    }
}

/* The service's own variables go with a process, as they do with a step. */
static void add_passed_variables(const StrList *names, Bytes data, Buffer *out)
{
    AUTO(strlist_free) StrList argv = { 0 };
    AUTO(strlist_free) StrList own = { 0 };
    AUTO(strlist_free) StrList env = { 0 };

    strlist_unpack(&data, &argv);
    strlist_unpack(&data, &own);
    for (size_t i = 0; i < names->count; i++) {
        const char *value = getenv(names->items[i]);
        if (value)
            strlist_adopt(&env, alloc_printf("%s=%s", names->items[i], value));
    }
    strlist_extend(&env, &own);
    strlist_pack(&argv, out);
    strlist_pack(&env, out);
}

static int exchange(RemoteLane *lane, SessionCall *call, CallReply *reply, Error *err)
{
    AUTO(rpc_free) RpcMessage rpc = rpc_new(RPC_CALL);
    LOCK_GUARD(&lane->mutex);

    if (!lane->channel ||
        (!lane->is_connected &&
         channel_await_call(lane->channel, CANCEL_NEVER, clock_now_ms() + CONNECT_TIMEOUT_MS) < 0))
        return error_set(err, ERROR_INTERRUPTED, "no worker has called");
    lane->is_connected = true;

    codec_call(&rpc.codec, call);
    if (rpc_send(lane->channel, &rpc, err) < 0 ||
        rpc_receive(lane->channel, CANCEL_NEVER, clock_now_ms() + REPLY_TIMEOUT_MS,
                    MAX_CALL_BYTES + MIB(4), &rpc, err) < 0)
        return error_return(err);
    if (rpc.kind == RPC_FAILED)
        return rpc_read_failure(&rpc, 0, NULL, err);
    codec_call_reply(&rpc.codec, reply);
    return rpc_check(&rpc, RPC_REPLY, err);
}

static void hang_up(const RemoteCalls *calls)
{
    for (Lane lane = 0; lane < LANE_COUNT; lane++)
        if (calls->lanes[lane].channel)
            channel_hang_up(calls->lanes[lane].channel);
}

int remote_calls_make(RemoteCalls *calls, const SessionCall *call, CallReply *reply, Error *err)
{
    AUTO(buffer_free) Buffer data = { 0 };
    SessionCall copy = *call;

    if (call->op == CALL_ABORT) {
        hang_up(calls);
        return 0;
    }
    if (call->op == CALL_START) {
        add_passed_variables(calls->pass_env, call->data, &data);
        copy.data = buffer_bytes(&data);
    }

    int status = exchange(&calls->lanes[call_lane(call->op)], &copy, reply, err);
    if (status != -ERROR_INTERRUPTED && status != -ERROR_CLUSTER_PROTOCOL)
        return status;
    hang_up(calls);
    return error_set(err, ERROR_INTERRUPTED, "the session's sandbox has ended, or its worker has");
}
