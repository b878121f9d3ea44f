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
    TAKEOVER_PINGS = 3, /* unanswered, before another worker may take the job over */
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
    MuxEntry entry;
    ChannelMux *mux;
    Peer successor; /* who has called since the peer fell silent */
    ChannelState state;
    bool is_awaited;
    int wake_fd;
    int interrupt_fd; /* -1 at a service's end */
    bool is_interrupted;

    /* Only the thread that uses the channel touches these, so they need no lock. */
    Buffer held;
    size_t held_used;
    Cancel cancel;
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
    return *channel->entry.peer.token.text && !channel->state.has_ended;
}

static uint64_t written(const ChannelState *state)
{
    return state->dropped + state->outbox.size;
}

static Bytes unconfirmed(const ChannelState *state)
{
    return bytes_skip(buffer_bytes(&state->outbox), state->confirmed - state->dropped);
}

static uint64_t received(const ChannelState *state)
{
    return state->consumed + state->inbox.size;
}

static void send_frame(Channel *channel, const char *kind, Bytes data)
{
    ChannelState *state = &channel->state;
    Frame frame = { state->sent, received(state), state->consumed, state->interrupted, data };
    AUTO(codec_free) Codec codec = { 0 };

    buffer_append(&codec.bytes, bytes_of(channel->mux->address.text));
    codec_frame(&codec, &frame);
    mux_send(channel->mux, &channel->entry.peer, &channel->entry.job, kind, NULL,
             buffer_bytes(&codec.bytes));
    state->sent += data.size;
    state->reported = state->consumed;
}

static void flush(Channel *channel)
{
    const ChannelState *state = &channel->state;
    Bytes window = bytes_head(unconfirmed(state), WINDOW_BYTES);

    while (is_up(channel) && state->sent - state->confirmed < window.size)
        send_frame(channel, "data",
                   bytes_head(bytes_skip(window, state->sent - state->confirmed), PIECE_BYTES));
}

static void update_interrupt(Channel *channel)
{
    const ChannelState *state = &channel->state;
    bool is_interrupted =
        state->has_ended || (state->peer_interrupted && state->peer_interrupted >= state->rpc_end);

    if (channel->interrupt_fd < 0 || is_interrupted == channel->is_interrupted)
        return;
    channel->is_interrupted = is_interrupted;
    if (is_interrupted)
        eventfd_write(channel->interrupt_fd, 1);
    else
        eventfd_read(channel->interrupt_fd, &(eventfd_t){ 0 });
}

static void end(MuxEntry *entry)
{
    Channel *channel = (Channel *)entry;

    if (!is_up(channel))
        return;
    channel->state.has_ended = true;
    update_interrupt(channel);
    eventfd_write(channel->wake_fd, 1);
}

/* Whoever has called is out of reach too. */
static void on_outage(MuxEntry *entry)
{
    ((Channel *)entry)->successor = (Peer){ 0 };
    end(entry);
}

static bool hang_up(Channel *channel)
{
    if (!is_up(channel))
        return false;
    mux_send(channel->mux, &channel->entry.peer, &channel->entry.job, "end", NULL, bytes_of(""));
    end(&channel->entry);
    return true;
}

/* Returns whether a sender that was waiting can go on. */
static bool confirm(ChannelState *state, uint64_t consumed)
{
    bool was_full = unconfirmed(state).size >= WINDOW_BYTES;

    if (consumed <= state->confirmed)
        return false;
    state->confirmed = consumed;
    state->sent = MAX(state->sent, consumed);

    /* Posted output can pile up to a run's whole limit: too much to move under the lock. */
    if (unconfirmed(state).size <= 2 * WINDOW_BYTES) {
        buffer_drop_front(&state->outbox, consumed - state->dropped);
        state->dropped = consumed;
    }
    if (state->outbox.size == 0)
        buffer_free(&state->outbox);
    return was_full;
}

/* Returns whether any of it was new. */
static bool accept_data(Channel *channel, const Frame *frame)
{
    ChannelState *state = &channel->state;

    if (frame->offset > received(state)) {
        if (!state->has_asked_again)
            send_frame(channel, "again", bytes_of(""));
        state->has_asked_again = true;
        return false;
    }
    if (frame->offset + frame->data.size <= received(state))
        return false;
    buffer_append(&state->inbox, bytes_skip(frame->data, received(state) - frame->offset));
    return true;
}

static bool on_frame(MuxEntry *entry, Bytes kind, Bytes bytes)
{
    Channel *channel = (Channel *)entry;
    AUTO(codec_free) Codec codec = codec_reader(bytes);
    ChannelState *state = &channel->state;
    Frame frame = { 0 };

    if (state->has_ended)
        return false;
    codec_frame(&codec, &frame);
    if (!codec_is_whole(&codec) || frame.consumed > frame.received ||
        frame.received > written(state) ||
        frame.offset + frame.data.size > state->consumed + WINDOW_BYTES) {
        hang_up(channel);
        return true;
    }

    state->quiet_ticks = state->unanswered_pings = 0;
    state->peer_interrupted = frame.interrupted;
    update_interrupt(channel);

    bool has_room = confirm(state, frame.consumed);
    if (accept_data(channel, &frame) || has_room)
        eventfd_write(channel->wake_fd, 1);
    if (bytes_equal(kind, "again"))
        state->sent = MAX(frame.received, state->confirmed);
    if (bytes_equal(kind, "ping"))
        send_frame(channel, "data", bytes_of(""));
    flush(channel);
    return true;
}

/* Every frame says how much has been sent, so a ping or its answer also shows what was lost. */
static void on_tick(MuxEntry *entry)
{
    Channel *channel = (Channel *)entry;
    ChannelState *state = &channel->state;
    bool is_interrupting =
        channel->is_awaited && state->interrupted == written(state) && state->interrupted;

    state->has_asked_again = false;
    if (!is_up(channel) ||
        (++state->quiet_ticks < (channel->is_awaited ? AWAITED_TICKS : IDLE_TICKS) &&
         !is_interrupting))
        return;
    if (state->unanswered_pings++ < FATAL_PINGS)
        send_frame(channel, "ping", bytes_of(""));
    else
        hang_up(channel);
}

/* The broker also redelivers a job when its worker's progress report was merely late. */
static bool on_call(MuxEntry *entry, const Peer *caller)
{
    Channel *channel = (Channel *)entry;

    if (channel->interrupt_fd >= 0 || *channel->successor.token.text ||
        (is_up(channel) && channel->state.unanswered_pings < TAKEOVER_PINGS))
        return false;
    hang_up(channel);
    channel->successor = *caller;
    eventfd_write(channel->wake_fd, 1);
    return true;
}

static void interrupt(Channel *channel)
{
    if (!is_up(channel) || channel->state.interrupted == written(&channel->state))
        return;
    channel->state.interrupted = written(&channel->state);
    send_frame(channel, "data", bytes_of(""));
}

/* Releases the lock while it waits. */
static int wait_unlocked(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    channel->is_awaited = deadline_ms != NO_DEADLINE;
    pthread_mutex_unlock(&channel->mux->mutex);

    int status = cancel_wait(cancel, channel->wake_fd, clock_left_ms(deadline_ms));
    eventfd_read(channel->wake_fd, &(eventfd_t){ 0 });

    pthread_mutex_lock(&channel->mux->mutex);
    channel->is_awaited = false;
    return status == -ERROR_TIMEOUT && clock_now_ms() < deadline_ms ? 0 : status;
}

/* Only a worker has a cancel for one wait, and only a service one that is always watched. */
static int await_peer(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    flush(channel);
    if (channel->interrupt_fd >= 0)
        return wait_unlocked(channel, cancel, deadline_ms);
    if (channel->give_up_ms) {
        interrupt(channel);
        return clock_now_ms() < channel->give_up_ms
                   ? wait_unlocked(channel, CANCEL_NEVER, MIN(deadline_ms, channel->give_up_ms))
                   : -ERROR_TIMEOUT;
    }

    int status = wait_unlocked(channel, &channel->cancel, deadline_ms);
    if (status != -ERROR_CANCELLED)
        return status;
    channel->give_up_ms =
        clock_now_ms() + (mux_is_connected(channel->mux) ? CANCEL_TIMEOUT_MS : CUT_OFF_TIMEOUT_MS);
    return 0;
}

static void reset(Channel *channel)
{
    buffer_free(&channel->state.outbox);
    buffer_free(&channel->state.inbox);
    buffer_free(&channel->held);
    channel->held_used = 0;
    channel->state = (ChannelState){ 0 };
    channel->entry.peer = (Peer){ 0 };
}

static int open_channel(ChannelMux *mux, const Id *job, const Peer *peer, Channel **ret_channel,
                        Error *err)
{
    static const MuxEntryOps ops = { on_call, on_frame, on_tick, end, on_outage };
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    AUTO_CLOSE int interrupt_fd = peer ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

    if (wake_fd < 0 || (peer && interrupt_fd < 0))
        return error_errno(err, "open a channel");

    Channel *channel = *ret_channel = alloc_zeroed(sizeof(*channel));
    *channel =
        (Channel){ .entry = { .ops = &ops, .job = *job }, .mux = mux, .cancel = *CANCEL_NEVER };
    channel->wake_fd = TAKE_FD(wake_fd);
    channel->interrupt_fd = TAKE_FD(interrupt_fd);
    if (peer)
        channel->entry.peer = *peer;
    mux_add(mux, &channel->entry);
    return 0;
}

int channel_expect(ChannelMux *mux, const Id *job, Channel **ret_channel, Error *err)
{
    return open_channel(mux, job, NULL, ret_channel, err);
}

int channel_expect_beside(const Channel *channel, const Id *job, Channel **ret_channel, Error *err)
{
    return channel_expect(channel->mux, job, ret_channel, err);
}

int channel_join(ChannelMux *mux, const Id *id, Channel **ret_channel, Error *err)
{
    return open_channel(mux, id, &(Peer){ mux->address, *id }, ret_channel, err);
}

int channel_await_call(Channel *channel, const Cancel *cancel, uint64_t deadline_ms)
{
    LOCK_GUARD(&channel->mux->mutex);

    hang_up(channel);
    reset(channel);
    while (!*channel->successor.token.text) {
        int status = wait_unlocked(channel, cancel, deadline_ms);
        if (status < 0)
            return status;
    }
    channel->entry.peer = channel->successor;
    channel->successor = (Peer){ 0 };
    return 0;
}

Id channel_peer_address(const Channel *channel)
{
    LOCK_GUARD(&channel->mux->mutex);

    return channel->entry.peer.address;
}

/* If the service is gone, the broker's "no responders" reply arrives as an "end" frame. */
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

int channel_call_beside(const Channel *channel, const Id *job, Channel **ret_channel, Error *err)
{
    return channel_call(channel->mux, &channel->entry.peer.address, job, ret_channel, err);
}

bool channel_send(Channel *channel, Bytes rpc)
{
    Buffer *outbox = &channel->state.outbox;
    uint64_t size = rpc.size;
    LOCK_GUARD(&channel->mux->mutex);

    buffer_append(outbox, (Bytes){ (const char *)&size, sizeof(size) });
    while (is_up(channel) && rpc.size) {
        Bytes part =
            bytes_head(rpc, unconfirmed(&channel->state).size < WINDOW_BYTES ? PIECE_BYTES : 0);

        if (!part.size && await_peer(channel, CANCEL_NEVER, clock_now_ms() + SEND_TIMEOUT_MS) < 0)
            hang_up(channel);
        buffer_append(outbox, part);
        rpc = bytes_skip(rpc, part.size);
        if (written(&channel->state) - channel->state.sent >= PIECE_BYTES)
            flush(channel);
    }
    return is_up(channel);
}

void channel_post(Channel *channel, Bytes rpc)
{
    uint64_t size = rpc.size;
    LOCK_GUARD(&channel->mux->mutex);

    buffer_append(&channel->state.outbox, (Bytes){ (const char *)&size, sizeof(size) });
    buffer_append(&channel->state.outbox, rpc);
    flush(channel);
}

/* Waits for bytes, and takes all that have come. */
static int take_inbox(Channel *channel, const Cancel *cancel, uint64_t deadline_ms,
                      Buffer *ret_bytes)
{
    LOCK_GUARD(&channel->mux->mutex);
    ChannelState *state = &channel->state;

    while (!state->inbox.size) {
        int status = is_up(channel) ? await_peer(channel, cancel, deadline_ms) : -ERROR_INTERRUPTED;
        if (status < 0)
            return status;
    }
    *ret_bytes = state->inbox;
    state->inbox = (Buffer){ 0 };
    state->consumed += ret_bytes->size;
    if (is_up(channel) && state->consumed - state->reported >= WINDOW_BYTES / 4)
        send_frame(channel, "data", bytes_of(""));
    return 0;
}

/* Waits until so many bytes are held. They are copied outside the lock that all channels share. */
static int fill_held(Channel *channel, uint64_t bytes, const Cancel *cancel, uint64_t deadline_ms)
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

    int status = fill_held(channel, sizeof(size), cancel, deadline_ms);
    if (status < 0)
        return status;
    memcpy(&size, channel->held.data + channel->held_used, sizeof(size));
    if (size > MIN(max_bytes, CODEC_LARGE))
        return -ERROR_TOO_LARGE;
    if ((status = fill_held(channel, sizeof(size) + size, cancel, deadline_ms)) < 0)
        return status;

    buffer_append(ret_message,
                  (Bytes){ channel->held.data + channel->held_used + sizeof(size), size });
    channel->held_used += sizeof(size) + size;
    if (channel->held_used == channel->held.size) {
        buffer_free(&channel->held);
        channel->held_used = 0;
    }

    LOCK_GUARD(&channel->mux->mutex);
    channel->state.rpc_end += sizeof(size) + size;
    update_interrupt(channel);
    return 0;
}

void channel_interrupt(Channel *channel)
{
    LOCK_GUARD(&channel->mux->mutex);

    interrupt(channel);
}

void channel_watch_cancel(Channel *channel, const Cancel *cancel)
{
    channel->cancel = *cancel;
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
        mux_send(channel->mux, &channel->successor, &channel->entry.job, "end", NULL, bytes_of(""));
    LIST_REMOVE(&channel->entry, link);
    pthread_mutex_unlock(&channel->mux->mutex);

    mux_release(channel->mux);
    reset(channel);
    fd_close(&channel->wake_fd);
    fd_close(&channel->interrupt_fd);
    free(channel);
}
