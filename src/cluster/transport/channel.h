/*
 * A reliable connection for one job, between its service and the worker that has taken it. Messages
 * of any size arrive whole, once and in order, though the broker restarts. The broker stores none
 * of them: the sender keeps what has not been read, and sends it again if asked.
 *
 * One thread at a time uses a channel.
 */
#pragma once

#include "base/cancel.h"
#include "cluster/transport/channel_mux.h"

typedef struct Channel Channel;

#define NO_DEADLINE UINT64_MAX

/* A service's end, which a worker is yet to call. */
int channel_expect(ChannelMux *mux, const Id *job, Channel **ret_channel, Error *err);

/* The same where a channel that the service has is. */
int channel_expect_beside(const Channel *channel, const Id *job, Channel **ret_channel, Error *err);

/*
 * Over a carrier that has only two ends and loses nothing, each may simply make its end of a
 * channel, before the other's first message. Both are then as a worker's.
 */
int channel_join(ChannelMux *mux, const Id *id, Channel **ret_channel, Error *err);

/* Returns 0, -ERROR_CANCELLED or -ERROR_TIMEOUT. An ended channel restarts with the next caller. */
int channel_await_call(Channel *channel, const Cancel *cancel, uint64_t deadline_ms);

/* Of whoever has called. */
Id channel_peer_address(const Channel *channel);

/* A worker's end. It ends at once if the job is not to be had. */
int channel_call(ChannelMux *mux, const Id *service, const Id *job, Channel **ret_channel,
                 Error *err);

/* The same toward the service of a channel that the worker has. */
int channel_call_beside(const Channel *channel, const Id *job, Channel **ret_channel, Error *err);

/*
 * Small messages leave together, when this end next waits. It waits here if the other is far
 * behind. Returns false if the channel has ended.
 */
bool channel_send(Channel *channel, Bytes rpc);

/* The same for one that is to leave at once, and without waiting. */
void channel_post(Channel *channel, Bytes rpc);

/*
 * Gives the next message, even if the channel has ended since that came. Returns 0,
 * -ERROR_INTERRUPTED, or -ERROR_TOO_LARGE, or -ERROR_CANCELLED or -ERROR_TIMEOUT, after which it
 * may be called again.
 */
int channel_receive(Channel *channel, const Cancel *cancel, uint64_t deadline_ms,
                    uint64_t max_bytes, Buffer *ret_message);

/* Asks the other end to stop whatever the messages so far have asked for. */
void channel_interrupt(Channel *channel);

/*
 * From now on, whenever this end waits, a cancel interrupts the other. If that does not soon come
 * to an end, the channel is hung up. The descriptors must stay open for as long as anyone waits.
 */
void channel_watch_cancel(Channel *channel, const Cancel *cancel);

/* At a worker's end: readable while the last message is interrupted, or once the channel ends. */
int channel_interrupt_fd(const Channel *channel);

/* Any thread may call this one. Returns whether the channel was still up. */
bool channel_hang_up(Channel *channel);
void channel_free(Channel *channel);
