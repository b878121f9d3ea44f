#include "cluster/transport/channel.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/lock.h"
#include "cluster/protocol/codec.h"

#define PIECE_BYTES (MESSAGE_BYTES - KIB(1))
#define WINDOW_BYTES MIB(1) /* that may be sent and not consumed */

enum {
    AWAITED_TICKS = 2, /* of silence, before a ping */
    IDLE_TICKS = 10,
    DOUBTFUL_PINGS = 3, /* unanswered, before another worker may take the job over */
    FATAL_PINGS = 8,
    SEND_TIMEOUT_MS = 120000,
    CANCEL_TIMEOUT_MS = 45000,
    CUT_OFF_TIMEOUT_MS = 3000, /* in its place, without a broker */
};

/* Each direction is a stream of bytes, and these count from its beginning. */
typedef struct ChannelState {
    Buffer outbox; /* from `dropped` on */
    uint64_t dropped;
    uint64_t confirmed;
    uint64_t sent;
    uint64_t interrupted;

    Buffer inbox; /* from `consumed` on */
    uint64_t consumed;
    uint64_t reported;
    uint64_t peer_interrupted;
    uint64_t rpc_end; /* of the last that was given out */
    bool has_asked_again;

    unsigned quiet_ticks;
    unsigned unanswered_pings;
    bool has_ended;
} ChannelState;

struct Channel {
    Endpoint endpoint;
    ChannelMux *mux;
    Peer successor; /* who has called since the peer fell silent */
    ChannelState flow;
    bool is_awaited;
    int wake_fd;
    int interrupt_fd; /* -1 at a service's end */
    bool is_interrupted;

    /* The user's own, which need no lock. */
    Buffer held;
    size_t held_used;
    Cancel heeded;
    uint64_t give_up_ms; /* 0 until that has fired */
};

/* A "ping" asks for a frame in return, and an "again" for all from `received` on. */
typedef struct Frame {
    uint64_t offset;
    uint64_t received;
    uint64_t consumed;
    uint64_t interrupted;
    Bytes data;
} Frame;

static void codec_frame(Codec *codec, Frame *frame)
{
    CODEC_NUMBER(codec, frame->offset, CODEC_LARGE);
    CODEC_NUMBER(codec, frame->received, CODEC_LARGE);
    CODEC_NUMBER(codec, frame->consumed, CODEC_LARGE);
    CODEC_NUMBER(codec, frame->interrupted, CODEC_LARGE);
    frame->data = codec_bytes(codec, frame->data, PIECE_BYTES);
}

/* The functions from here to open_channel() are called with the multiplexer's lock held. */

static bool is_up(const Channel *channel)
{
    return *channel->endpoint.peer.token.text && !channel->flow.has_ended;
}

static uint64_t written(const ChannelState *flow)
{
    return flow->dropped + flow->outbox.size;
}

static Bytes unconfirmed(const ChannelState *flow)
{
    return bytes_skip(buffer_bytes(&flow->outbox), flow->confirmed - flow->dropped);
}

static uint64_t received(const ChannelState *flow)
{
    return flow->consumed + flow->inbox.size;
}

static void send_frame(Channel *channel, const char *kind, Bytes data)
{
    ChannelState *flow = &channel->flow;
    Frame frame = { flow->sent, received(flow), flow->consumed, flow->interrupted, data };
    AUTO(codec_free) Codec codec = { 0 };

    buffer_append(&codec.bytes, bytes_of(channel->mux->address.text));
    codec_frame(&codec, &frame);
    mux_send(channel->mux, &channel->endpoint.peer, &channel->endpoint.job, kind, NULL,
             buffer_bytes(&codec.bytes));
    flow->sent += data.size;
    flow->reported = flow->consumed;
}

static void flush(Channel *channel)
{
    const ChannelState *flow = &channel->flow;
    Bytes window = bytes_head(unconfirmed(flow), WINDOW_BYTES);

    while (is_up(channel) && flow->sent - flow->confirmed < window.size)
        send_frame(channel, "data",
                   bytes_head(bytes_skip(window, flow->sent - flow->confirmed), PIECE_BYTES));
}

static void update_interrupt(Channel *channel)
{
    const ChannelState *flow = &channel->flow;
    bool is_interrupted =
        flow->has_ended || (flow->peer_interrupted && flow->peer_interrupted >= flow->rpc_end);

    if (channel->interrupt_fd < 0 || is_interrupted == channel->is_interrupted)
        return;
    channel->is_interrupted = is_interrupted;
    if (is_interrupted)
        eventfd_write(channel->interrupt_fd, 1);
    else
        eventfd_read(channel->interrupt_fd, &(eventfd_t){ 0 });
}

static void end(Endpoint *endpoint)
{
    Channel *channel = (Channel *)endpoint;

    if (!is_up(channel))
        return;
    channel->flow.has_ended = true;
    update_interrupt(channel);
    eventfd_write(channel->wake_fd, 1);
}

static bool hang_up(Channel *channel)
{
    if (!is_up(channel))
        return false;
    mux_send(channel->mux, &channel->endpoint.peer, &channel->endpoint.job, "end", NULL,
             bytes_of(""));
    end(&channel->endpoint);
    return true;
}

/* Returns whether a sender that was waiting can go on. */
static bool confirm(ChannelState *flow, uint64_t consumed)
{
    bool was_full = unconfirmed(flow).size >= WINDOW_BYTES;

    if (consumed <= flow->confirmed)
        return false;
    flow->confirmed = consumed;
    flow->sent = MAX(flow->sent, consumed);

    /* Posted output can pile up to a run's whole limit, which is too much to move under the lock.
     */
    if (unconfirmed(flow).size <= 2 * WINDOW_BYTES) {
        buffer_drop_front(&flow->outbox, consumed - flow->dropped);
        flow->dropped = consumed;
    }
    if (flow->outbox.size == 0)
        buffer_free(&flow->outbox);
    return was_full;
}

/* Returns whether any of it was new. */
static bool accept_data(Channel *channel, const Frame *frame)
{
    ChannelState *flow = &channel->flow;

    if (frame->offset > received(flow)) {
        if (!flow->has_asked_again)
            send_frame(channel, "again", bytes_of(""));
        flow->has_asked_again = true;
        return false;
    }
    if (frame->offset + frame->data.size <= received(flow))
        return false;
    buffer_append(&flow->inbox, bytes_skip(frame->data, received(flow) - frame->offset));
    return true;
}

static bool on_frame(Endpoint *endpoint, Bytes kind, Bytes bytes)
{
    Channel *channel = (Channel *)endpoint;
    AUTO(codec_free) Codec codec = codec_reader(bytes);
    ChannelState *flow = &channel->flow;
    Frame frame = { 0 };

    if (flow->has_ended)
        return false;
    codec_frame(&codec, &frame);
    if (!codec_is_whole(&codec) || frame.consumed > frame.received ||
        frame.received > written(flow) ||
        frame.offset + frame.data.size > flow->consumed + WINDOW_BYTES) {
        hang_up(channel);
        return true;
    }

    flow->quiet_ticks = flow->unanswered_pings = 0;
    flow->peer_interrupted = frame.interrupted;
    update_interrupt(channel);

    bool has_room = confirm(flow, frame.consumed);
    if (accept_data(channel, &frame) || has_room)
        eventfd_write(channel->wake_fd, 1);
    if (bytes_equal(kind, "again"))
        flow->sent = MAX(frame.received, flow->confirmed);
    if (bytes_equal(kind, "ping"))
        send_frame(channel, "data", bytes_of(""));
    flush(channel);
    return true;
}

/* Every frame says how much has been sent, so a ping or its answer also shows what was lost. */
static void on_tick(Endpoint *endpoint)
{
    Channel *channel = (Channel *)endpoint;
    ChannelState *flow = &channel->flow;
    bool is_interrupting =
        channel->is_awaited && flow->interrupted == written(flow) && flow->interrupted;

    flow->has_asked_again = false;
    if (!is_up(channel) ||
        (++flow->quiet_ticks < (channel->is_awaited ? AWAITED_TICKS : IDLE_TICKS) &&
         !is_interrupting))
        return;
    if (flow->unanswered_pings++ < FATAL_PINGS)
        send_frame(channel, "ping", bytes_of(""));
    else
        hang_up(channel);
}

/* The broker also hands a job out again when only its own word from the holder was late. */
static bool on_call(Endpoint *endpoint, const Peer *caller)
{
    Channel *channel = (Channel *)endpoint;

    if (channel->interrupt_fd >= 0 || *channel->successor.token.text ||
        (is_up(channel) && channel->flow.unanswered_pings < DOUBTFUL_PINGS))
        return false;
    hang_up(channel);
    channel->successor = *caller;
    eventfd_write(channel->wake_fd, 1);
    return true;
}

static void interrupt(Channel *channel)
{
    if (!is_up(channel) || channel->flow.interrupted == written(&channel->flow))
        return;
    channel->flow.interrupted = written(&channel->flow);
    send_frame(channel, "data", bytes_of(""));
}

/* Lets go of the lock meanwhile. */
static int doze(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    channel->is_awaited = deadline_ms != NO_DEADLINE;
    pthread_mutex_unlock(&channel->mux->mutex);

    int status = cancel_wait(cancel, channel->wake_fd, clock_left_ms(deadline_ms));
    eventfd_read(channel->wake_fd, &(eventfd_t){ 0 });

    pthread_mutex_lock(&channel->mux->mutex);
    channel->is_awaited = false;
    return status == -ERROR_TIMEOUT && clock_now_ms() < deadline_ms ? 0 : status;
}

/* Only a worker has a cancel for one wait, and only a service one that is heeded. */
static int await_news(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    flush(channel);
    if (channel->interrupt_fd >= 0)
        return doze(channel, cancel, deadline_ms);
    if (channel->give_up_ms) {
        interrupt(channel);
        return clock_now_ms() < channel->give_up_ms
                   ? doze(channel, CANCEL_NEVER, MIN(deadline_ms, channel->give_up_ms))
                   : -ERROR_TIMEOUT;
    }

    int status = doze(channel, &channel->heeded, deadline_ms);
    if (status != -ERROR_CANCELLED)
        return status;
    channel->give_up_ms =
        clock_now_ms() +
        (broker_is_connected(channel->mux->broker) ? CANCEL_TIMEOUT_MS : CUT_OFF_TIMEOUT_MS);
    return 0;
}

static void forget_all(Channel *channel)
{
    buffer_free(&channel->flow.outbox);
    buffer_free(&channel->flow.inbox);
    buffer_free(&channel->held);
    channel->held_used = 0;
    channel->flow = (ChannelState){ 0 };
    channel->endpoint.peer = (Peer){ 0 };
}

static int open_channel(ChannelMux *mux, const Id *job, const Peer *peer, Channel **ret_channel,
                        Error *err)
{
    static const EndpointOps ops = { on_call, on_frame, on_tick, end };
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    AUTO_CLOSE int interrupt_fd = peer ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

    if (wake_fd < 0 || (peer && interrupt_fd < 0))
        return error_errno(err, "open a line");

    Channel *channel = *ret_channel = alloc_zeroed(sizeof(*channel));
    *channel =
        (Channel){ .endpoint = { &ops, *job, .peer = peer ? *peer : (Peer){ .token.text = "" } },
                   .mux = mux,
                   .wake_fd = TAKE_FD(wake_fd),
                   .interrupt_fd = TAKE_FD(interrupt_fd),
                   .heeded = *CANCEL_NEVER };
    mux_add(mux, &channel->endpoint);
    return 0;
}

int channel_expect(ChannelMux *mux, const Id *job, Channel **ret_channel, Error *err)
{
    return open_channel(mux, job, NULL, ret_channel, err);
}

int channel_await_call(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    LOCK_GUARD(&channel->mux->mutex);

    hang_up(channel);
    forget_all(channel);
    while (!*channel->successor.token.text) {
        int status = doze(channel, cancel, deadline_ms);
        if (status < 0)
            return status;
    }
    channel->endpoint.peer = channel->successor;
    channel->successor = (Peer){ 0 };
    return 0;
}

/* If the service is gone, the broker's answer to that looks like its hanging up. */
int channel_call(ChannelMux *mux, const Id *service, const Id *job, Channel **ret_channel,
                 Error *err)
{
    Peer peer = { *service, id_new() };
    AUTO_FREE char *bounce =
        alloc_printf(FRAME_PREFIX "%s.end.%s.%s", mux->address.text, job->text, peer.token.text);

    if (open_channel(mux, job, &peer, ret_channel, err) < 0)
        return error_return(err);
    mux_send(mux, &peer, job, "call", bounce, bytes_of(mux->address.text));
    return 0;
}

bool channel_send(Channel *channel, Bytes rpc)
{
    Buffer *outbox = &channel->flow.outbox;
    uint64_t size = rpc.size;
    LOCK_GUARD(&channel->mux->mutex);

    buffer_append(outbox, (Bytes){ (const char *)&size, sizeof(size) });
    while (is_up(channel) && rpc.size) {
        Bytes part =
            bytes_head(rpc, unconfirmed(&channel->flow).size < WINDOW_BYTES ? PIECE_BYTES : 0);

        if (!part.size && await_news(channel, CANCEL_NEVER, clock_now_ms() + SEND_TIMEOUT_MS) < 0)
            hang_up(channel);
        buffer_append(outbox, part);
        rpc = bytes_skip(rpc, part.size);
        if (written(&channel->flow) - channel->flow.sent >= PIECE_BYTES)
            flush(channel);
    }
    return is_up(channel);
}

void channel_post(Channel *channel, Bytes rpc)
{
    uint64_t size = rpc.size;
    LOCK_GUARD(&channel->mux->mutex);

    buffer_append(&channel->flow.outbox, (Bytes){ (const char *)&size, sizeof(size) });
    buffer_append(&channel->flow.outbox, rpc);
    flush(channel);
}

/* Waits for bytes, and takes all that have come. */
static int take_inbox(Channel *channel, const Cancel *cancel, uint64_t deadline_ms,
                      Buffer *ret_bytes)
{
    LOCK_GUARD(&channel->mux->mutex);
    ChannelState *flow = &channel->flow;

    while (!flow->inbox.size) {
        int status = is_up(channel) ? await_news(channel, cancel, deadline_ms) : -ERROR_INTERRUPTED;
        if (status < 0)
            return status;
    }
    *ret_bytes = flow->inbox;
    flow->inbox = (Buffer){ 0 };
    flow->consumed += ret_bytes->size;
    if (is_up(channel) && flow->consumed - flow->reported >= WINDOW_BYTES / 4)
        send_frame(channel, "data", bytes_of(""));
    return 0;
}

/*
 * Waits until so many bytes are held. They are copied without the lock, which all channels share.
 */
static int hold(Channel *channel, uint64_t bytes, const Cancel *cancel, uint64_t deadline_ms)
{
    while (channel->held.size - channel->held_used < bytes) {
        AUTO(buffer_free) Buffer more = { 0 };
        int status = take_inbox(channel, cancel, deadline_ms, &more);

        if (status < 0)
            return status;
        buffer_drop_front(&channel->held, channel->held_used);
        channel->held_used = 0;
        buffer_append(&channel->held, buffer_bytes(&more));
    }
    return 0;
}

int channel_receive(Channel *channel, const Cancel *cancel, uint64_t deadline_ms,
                    uint64_t max_bytes, Buffer *ret_message)
{
    uint64_t size;

    int status = hold(channel, sizeof(size), cancel, deadline_ms);
    if (status < 0)
        return status;
    memcpy(&size, channel->held.data + channel->held_used, sizeof(size));
    if (size > MIN(max_bytes, CODEC_LARGE))
        return -ERROR_TOO_LARGE;
    if ((status = hold(channel, sizeof(size) + size, cancel, deadline_ms)) < 0)
        return status;

    buffer_append(ret_message,
                  (Bytes){ channel->held.data + channel->held_used + sizeof(size), size });
    channel->held_used += sizeof(size) + size;
    if (channel->held_used == channel->held.size) {
        buffer_free(&channel->held);
        channel->held_used = 0;
    }

    LOCK_GUARD(&channel->mux->mutex);
    channel->flow.rpc_end += sizeof(size) + size;
    update_interrupt(channel);
    return 0;
}

void channel_interrupt(Channel *channel)
{
    LOCK_GUARD(&channel->mux->mutex);

    interrupt(channel);
}

void channel_heed(Channel *channel, const Cancel *cancel)
{
    channel->heeded = *cancel;
    channel->give_up_ms = 0;
}

int channel_interrupt_fd(const Channel *channel)
{
    return channel->interrupt_fd;
}

bool channel_hang_up(Channel *channel)
{
    LOCK_GUARD(&channel->mux->mutex);

    return hang_up(channel);
}

void channel_free(Channel *channel)
{
    if (!channel)
        return;

    pthread_mutex_lock(&channel->mux->mutex);
    hang_up(channel);
    if (*channel->successor.token.text)
        mux_send(channel->mux, &channel->successor, &channel->endpoint.job, "end", NULL,
                 bytes_of(""));
    LIST_REMOVE(&channel->endpoint, link);
    pthread_mutex_unlock(&channel->mux->mutex);

    forget_all(channel);
    fd_close(&channel->wake_fd);
    fd_close(&channel->interrupt_fd);
    free(channel);
}
