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
    DOUBTFUL_PINGS = 3, /* unanswered, before another worker may take the order over */
    FATAL_PINGS = 8,
    SEND_PATIENCE_MS = 120000,
    CANCEL_PATIENCE_MS = 45000,
    CUT_OFF_PATIENCE_MS = 3000, /* in its place, without a broker */
};

/* Each direction is a stream of bytes, and these count from its beginning. */
typedef struct Flow {
    Buffer outbox; /* from `dropped` on */
    uint64_t dropped;
    uint64_t confirmed;
    uint64_t sent;
    uint64_t interrupted;

    Buffer inbox; /* from `consumed` on */
    uint64_t consumed;
    uint64_t reported;
    uint64_t peer_interrupted;
    uint64_t letter_end; /* of the last that was given out */
    bool has_asked_again;

    unsigned quiet_ticks;
    unsigned unanswered_pings;
    bool has_ended;
} Flow;

struct Line {
    Endpoint endpoint;
    Hub *hub;
    Peer successor; /* who has called since the peer fell silent */
    Flow flow;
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

static void carry_frame(Wire *wire, Frame *frame)
{
    WIRE_NUMBER(wire, frame->offset, WIRE_LARGE);
    WIRE_NUMBER(wire, frame->received, WIRE_LARGE);
    WIRE_NUMBER(wire, frame->consumed, WIRE_LARGE);
    WIRE_NUMBER(wire, frame->interrupted, WIRE_LARGE);
    frame->data = wire_bytes(wire, frame->data, PIECE_BYTES);
}

/* The functions from here to open_line() are called with the hub's lock held. */

static bool is_up(const Line *line)
{
    return *line->endpoint.peer.token.text && !line->flow.has_ended;
}

static uint64_t written(const Flow *flow)
{
    return flow->dropped + flow->outbox.size;
}

static Bytes unconfirmed(const Flow *flow)
{
    return bytes_skip(buffer_bytes(&flow->outbox), flow->confirmed - flow->dropped);
}

static uint64_t received(const Flow *flow)
{
    return flow->consumed + flow->inbox.size;
}

static void send_frame(Line *line, const char *kind, Bytes data)
{
    Flow *flow = &line->flow;
    Frame frame = { flow->sent, received(flow), flow->consumed, flow->interrupted, data };
    AUTO(wire_free) Wire wire = { 0 };

    buffer_append(&wire.bytes, bytes_of(line->hub->address.text));
    carry_frame(&wire, &frame);
    hub_send(line->hub, &line->endpoint.peer, &line->endpoint.order, kind, NULL,
             buffer_bytes(&wire.bytes));
    flow->sent += data.size;
    flow->reported = flow->consumed;
}

static void flush(Line *line)
{
    const Flow *flow = &line->flow;
    Bytes window = bytes_head(unconfirmed(flow), WINDOW_BYTES);

    while (is_up(line) && flow->sent - flow->confirmed < window.size)
        send_frame(line, "data",
                   bytes_head(bytes_skip(window, flow->sent - flow->confirmed), PIECE_BYTES));
}

static void update_interrupt(Line *line)
{
    const Flow *flow = &line->flow;
    bool is_interrupted =
        flow->has_ended || (flow->peer_interrupted && flow->peer_interrupted >= flow->letter_end);

    if (line->interrupt_fd < 0 || is_interrupted == line->is_interrupted)
        return;
    line->is_interrupted = is_interrupted;
    if (is_interrupted)
        eventfd_write(line->interrupt_fd, 1);
    else
        eventfd_read(line->interrupt_fd, &(eventfd_t){ 0 });
}

static void end(Endpoint *endpoint)
{
    Line *line = (Line *)endpoint;

    if (!is_up(line))
        return;
    line->flow.has_ended = true;
    update_interrupt(line);
    eventfd_write(line->wake_fd, 1);
}

static bool hang_up(Line *line)
{
    if (!is_up(line))
        return false;
    hub_send(line->hub, &line->endpoint.peer, &line->endpoint.order, "end", NULL, bytes_of(""));
    end(&line->endpoint);
    return true;
}

/* Returns whether a sender that was waiting can go on. */
static bool confirm(Flow *flow, uint64_t consumed)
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
static bool accept_data(Line *line, const Frame *frame)
{
    Flow *flow = &line->flow;

    if (frame->offset > received(flow)) {
        if (!flow->has_asked_again)
            send_frame(line, "again", bytes_of(""));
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
    Line *line = (Line *)endpoint;
    AUTO(wire_free) Wire wire = wire_reader(bytes);
    Flow *flow = &line->flow;
    Frame frame = { 0 };

    if (flow->has_ended)
        return false;
    carry_frame(&wire, &frame);
    if (!wire_is_whole(&wire) || frame.consumed > frame.received ||
        frame.received > written(flow) ||
        frame.offset + frame.data.size > flow->consumed + WINDOW_BYTES) {
        hang_up(line);
        return true;
    }

    flow->quiet_ticks = flow->unanswered_pings = 0;
    flow->peer_interrupted = frame.interrupted;
    update_interrupt(line);

    bool has_room = confirm(flow, frame.consumed);
    if (accept_data(line, &frame) || has_room)
        eventfd_write(line->wake_fd, 1);
    if (bytes_equal(kind, "again"))
        flow->sent = MAX(frame.received, flow->confirmed);
    if (bytes_equal(kind, "ping"))
        send_frame(line, "data", bytes_of(""));
    flush(line);
    return true;
}

/* Every frame says how much has been sent, so a ping or its answer also shows what was lost. */
static void on_tick(Endpoint *endpoint)
{
    Line *line = (Line *)endpoint;
    Flow *flow = &line->flow;
    bool is_interrupting =
        line->is_awaited && flow->interrupted == written(flow) && flow->interrupted;

    flow->has_asked_again = false;
    if (!is_up(line) ||
        (++flow->quiet_ticks < (line->is_awaited ? AWAITED_TICKS : IDLE_TICKS) && !is_interrupting))
        return;
    if (flow->unanswered_pings++ < FATAL_PINGS)
        send_frame(line, "ping", bytes_of(""));
    else
        hang_up(line);
}

/* The broker also hands an order out again when only its own word from the holder was late. */
static bool on_call(Endpoint *endpoint, const Peer *caller)
{
    Line *line = (Line *)endpoint;

    if (line->interrupt_fd >= 0 || *line->successor.token.text ||
        (is_up(line) && line->flow.unanswered_pings < DOUBTFUL_PINGS))
        return false;
    hang_up(line);
    line->successor = *caller;
    eventfd_write(line->wake_fd, 1);
    return true;
}

static void interrupt(Line *line)
{
    if (!is_up(line) || line->flow.interrupted == written(&line->flow))
        return;
    line->flow.interrupted = written(&line->flow);
    send_frame(line, "data", bytes_of(""));
}

/* Lets go of the lock meanwhile. */
static int doze(Line *line, const Cancel *cancel, uint64_t deadline_ms)
{
    line->is_awaited = deadline_ms != NO_DEADLINE;
    pthread_mutex_unlock(&line->hub->mutex);

    int status = cancel_wait(cancel, line->wake_fd, clock_left_ms(deadline_ms));
    eventfd_read(line->wake_fd, &(eventfd_t){ 0 });

    pthread_mutex_lock(&line->hub->mutex);
    line->is_awaited = false;
    return status == -ERROR_TIMEOUT && clock_now_ms() < deadline_ms ? 0 : status;
}

/* Only a worker has a cancel for one wait, and only a service one that is heeded. */
static int await_news(Line *line, const Cancel *cancel, uint64_t deadline_ms)
{
    flush(line);
    if (line->interrupt_fd >= 0)
        return doze(line, cancel, deadline_ms);
    if (line->give_up_ms) {
        interrupt(line);
        return clock_now_ms() < line->give_up_ms
                   ? doze(line, CANCEL_NEVER, MIN(deadline_ms, line->give_up_ms))
                   : -ERROR_TIMEOUT;
    }

    int status = doze(line, &line->heeded, deadline_ms);
    if (status != -ERROR_CANCELLED)
        return status;
    line->give_up_ms =
        clock_now_ms() +
        (broker_is_connected(line->hub->broker) ? CANCEL_PATIENCE_MS : CUT_OFF_PATIENCE_MS);
    return 0;
}

static void forget_all(Line *line)
{
    buffer_free(&line->flow.outbox);
    buffer_free(&line->flow.inbox);
    buffer_free(&line->held);
    line->held_used = 0;
    line->flow = (Flow){ 0 };
    line->endpoint.peer = (Peer){ 0 };
}

static int open_line(Hub *hub, const Id *order, const Peer *peer, Line **ret_line, Error *err)
{
    static const EndpointOps ops = { on_call, on_frame, on_tick, end };
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    AUTO_CLOSE int interrupt_fd = peer ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

    if (wake_fd < 0 || (peer && interrupt_fd < 0))
        return error_errno(err, "open a line");

    Line *line = *ret_line = alloc_zeroed(sizeof(*line));
    *line = (Line){ .endpoint = { .ops = &ops, .order = *order },
                    .hub = hub,
                    .wake_fd = TAKE_FD(wake_fd),
                    .interrupt_fd = TAKE_FD(interrupt_fd) };
    line->heeded = *CANCEL_NEVER;
    if (peer)
        line->endpoint.peer = *peer;
    hub_add(hub, &line->endpoint);
    return 0;
}

int line_expect(Hub *hub, const Id *order, Line **ret_line, Error *err)
{
    return open_line(hub, order, NULL, ret_line, err);
}

int line_await_call(Line *line, const Cancel *cancel, uint64_t deadline_ms)
{
    LOCK_GUARD(&line->hub->mutex);

    hang_up(line);
    forget_all(line);
    while (!*line->successor.token.text) {
        int status = doze(line, cancel, deadline_ms);
        if (status < 0)
            return status;
    }
    line->endpoint.peer = line->successor;
    line->successor = (Peer){ 0 };
    return 0;
}

/* If the service is gone, the broker's answer to that looks like its hanging up. */
int line_call(Hub *hub, const Id *service, const Id *order, Line **ret_line, Error *err)
{
    Peer peer = { *service, id_new() };
    AUTO_FREE char *bounce =
        alloc_printf(FRAME_PREFIX "%s.end.%s.%s", hub->address.text, order->text, peer.token.text);

    if (open_line(hub, order, &peer, ret_line, err) < 0)
        return error_return(err);
    hub_send(hub, &peer, order, "call", bounce, bytes_of(hub->address.text));
    return 0;
}

bool line_send(Line *line, Bytes letter)
{
    Buffer *outbox = &line->flow.outbox;
    uint64_t size = letter.size;
    LOCK_GUARD(&line->hub->mutex);

    buffer_append(outbox, (Bytes){ (const char *)&size, sizeof(size) });
    while (is_up(line) && letter.size) {
        Bytes part =
            bytes_head(letter, unconfirmed(&line->flow).size < WINDOW_BYTES ? PIECE_BYTES : 0);

        if (!part.size && await_news(line, CANCEL_NEVER, clock_now_ms() + SEND_PATIENCE_MS) < 0)
            hang_up(line);
        buffer_append(outbox, part);
        letter = bytes_skip(letter, part.size);
        if (written(&line->flow) - line->flow.sent >= PIECE_BYTES)
            flush(line);
    }
    return is_up(line);
}

void line_post(Line *line, Bytes letter)
{
    uint64_t size = letter.size;
    LOCK_GUARD(&line->hub->mutex);

    buffer_append(&line->flow.outbox, (Bytes){ (const char *)&size, sizeof(size) });
    buffer_append(&line->flow.outbox, letter);
    flush(line);
}

/* Waits for bytes, and takes all that have come. */
static int take_inbox(Line *line, const Cancel *cancel, uint64_t deadline_ms, Buffer *ret_bytes)
{
    LOCK_GUARD(&line->hub->mutex);
    Flow *flow = &line->flow;

    while (!flow->inbox.size) {
        int status = is_up(line) ? await_news(line, cancel, deadline_ms) : -ERROR_INTERRUPTED;
        if (status < 0)
            return status;
    }
    *ret_bytes = flow->inbox;
    flow->inbox = (Buffer){ 0 };
    flow->consumed += ret_bytes->size;
    if (is_up(line) && flow->consumed - flow->reported >= WINDOW_BYTES / 4)
        send_frame(line, "data", bytes_of(""));
    return 0;
}

/* Waits until so many bytes are held. They are copied without the lock, which all lines share. */
static int hold(Line *line, uint64_t bytes, const Cancel *cancel, uint64_t deadline_ms)
{
    while (line->held.size - line->held_used < bytes) {
        AUTO(buffer_free) Buffer more = { 0 };
        int status = take_inbox(line, cancel, deadline_ms, &more);

        if (status < 0)
            return status;
        buffer_drop_front(&line->held, line->held_used);
        line->held_used = 0;
        buffer_append(&line->held, buffer_bytes(&more));
    }
    return 0;
}

int line_receive(Line *line, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                 Buffer *ret_letter)
{
    uint64_t size;

    int status = hold(line, sizeof(size), cancel, deadline_ms);
    if (status < 0)
        return status;
    memcpy(&size, line->held.data + line->held_used, sizeof(size));
    if (size > MIN(max_bytes, WIRE_LARGE))
        return -ERROR_TOO_LARGE;
    if ((status = hold(line, sizeof(size) + size, cancel, deadline_ms)) < 0)
        return status;

    buffer_append(ret_letter, (Bytes){ line->held.data + line->held_used + sizeof(size), size });
    line->held_used += sizeof(size) + size;
    if (line->held_used == line->held.size) {
        buffer_free(&line->held);
        line->held_used = 0;
    }

    LOCK_GUARD(&line->hub->mutex);
    line->flow.letter_end += sizeof(size) + size;
    update_interrupt(line);
    return 0;
}

void line_interrupt(Line *line)
{
    LOCK_GUARD(&line->hub->mutex);

    interrupt(line);
}

void line_heed(Line *line, const Cancel *cancel)
{
    line->heeded = *cancel;
    line->give_up_ms = 0;
}

int line_interrupt_fd(const Line *line)
{
    return line->interrupt_fd;
}

bool line_hang_up(Line *line)
{
    LOCK_GUARD(&line->hub->mutex);

    return hang_up(line);
}

void line_free(Line *line)
{
    if (!line)
        return;

    pthread_mutex_lock(&line->hub->mutex);
    hang_up(line);
    if (*line->successor.token.text)
        hub_send(line->hub, &line->successor, &line->endpoint.order, "end", NULL, bytes_of(""));
    LIST_REMOVE(&line->endpoint, link);
    pthread_mutex_unlock(&line->hub->mutex);

    forget_all(line);
    fd_close(&line->wake_fd);
    fd_close(&line->interrupt_fd);
    free(line);
}
