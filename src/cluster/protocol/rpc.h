/*
 * The messages between a service and a worker. The service's are the calls of the back end's
 * vtable, for one of two slots: that of the run or session, and that of its subruns.
 *
 *   service                          worker
 *   PREPARE  a job spec              OPENED, a WANT for each input that it lacks, then STAGED
 *   EXECUTE                          OUTPUT as it comes, if that was asked for, then EXECUTED
 *   TOOL_RESULTS                     before that, TOOL_CALLS; each waits for this answer
 *   COLLECT                          OUTPUTS
 *   CLOSE    a subrun, or the step
 *   LANES    the ids of a session's further channels, one for each Lane, which the worker calls
 *   CALL     on those                REPLY
 *
 * A WANT is answered with a file, and STAGED and OUTPUTS are followed by those that they list. A
 * file is a series of CHUNKs. FAILED can take the place of any answer or chunk.
 *
 * A service may send EXECUTE and COLLECT ahead. After a FAILED, those get no answer.
 */
#pragma once

#include "cluster/protocol/codec.h"
#include "cluster/transport/channel.h"
#include "model/session_call.h"

typedef enum RpcKind {
    RPC_FAILED,
    RPC_PREPARE,
    RPC_OPENED,
    RPC_WANT,
    RPC_STAGED,
    RPC_EXECUTE,
    RPC_OUTPUT,
    RPC_EXECUTED,
    RPC_COLLECT,
    RPC_OUTPUTS,
    RPC_CLOSE,
    RPC_CHUNK,
    RPC_LANES,
    RPC_CALL,
    RPC_REPLY,
    RPC_TOOL_CALLS,
    RPC_TOOL_RESULTS,
    RPC_KIND_COUNT,
} RpcKind;

typedef struct RpcMessage {
    RpcKind kind;
    Codec codec;
} RpcMessage;

RpcMessage rpc_new(RpcKind kind);
void rpc_free(RpcMessage *rpc);

/* Both fail with ERROR_INTERRUPTED once the channel has ended. The second can be cancelled. */
int rpc_send(Channel *channel, const RpcMessage *rpc, Error *err);
int rpc_receive(Channel *channel, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                RpcMessage *rpc, Error *err);

/* See channel_post(). That the channel has ended shows at its next use. */
void rpc_post(Channel *channel, const RpcMessage *rpc);

/* ERROR_CLUSTER_PROTOCOL unless it is of that kind, valid, and has been read to its end. */
int rpc_check(const RpcMessage *rpc, RpcKind kind, Error *err);

/* `report` may be NULL. The second returns the failure, as a kind that a local run could have. */
int rpc_send_failure(Channel *channel, const Error *failure, const Report *report, Error *err);
int rpc_read_failure(RpcMessage *rpc, uint64_t output_bytes, Report *report, Error *err);

void codec_error(Codec *codec, Error *error);
void codec_connection(Codec *codec, Connection *connection);
void codec_isolation(Codec *codec, Isolation *isolation);

/* A reader adds to the streams, which together may then have `output_bytes`. */
void codec_report(Codec *codec, Report *report, uint64_t output_bytes);

/* A reader's call points into the codec. */
void codec_call(Codec *codec, SessionCall *call);
void codec_call_reply(Codec *codec, CallReply *reply);
