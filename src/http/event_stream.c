#include "http/event_stream.h"

#include "base/alloc.h"
#include "base/json_write.h"
#include "base/lock.h"
#include "base/utf8.h"

enum {
    BLOCK_BYTES = 65536,
    KEEP_ALIVE_SECONDS = 15,
    PROGRESS_SECONDS = 2,
    LINE_WAIT_NS = 50000000,
    SECOND_NS = 1000000000,
};

struct EventStream {
    const Framing *framing;
    const Producer *producer;
    void *job;
    int caller_fd;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Buffer unread[STREAM_COUNT];
    Buffer emitted;
    Buffer result;
    bool is_over;
    bool has_result;
    bool joins_lines;

    /* The reader's own. */
    Buffer events;
    size_t sent;
    bool ended;
};

/* A comment now and then keeps proxies from ending a quiet run. */
static void add_server_sent_event(Buffer *wire, const char *name, json_t *data)
{
    if (!data) {
        buffer_printf(wire, ": running\n");
        return;
    }
    buffer_printf(wire, "event: %s\ndata: ", name);
    json_write(wire, data);
    json_decref(data);
    buffer_printf(wire, "\n\n");
}

const Framing event_stream_sse = { "text/event-stream", .add_event = add_server_sent_event };

static void add_output_events(EventStream *stream, Buffer *wire)
{
    static const char *const names[] = { "stdout", "stderr" };

    for (Stream which = 0; which < STREAM_COUNT; which++) {
        Bytes unread = buffer_bytes(&stream->unread[which]);
        Bytes text = stream->is_over ? unread : utf8_complete(unread);

        for (Bytes rest = text; rest.size;) {
            Bytes part = utf8_head(rest, BLOCK_BYTES);
            stream->framing->add_event(wire, names[which],
                                       json_pack("{so}", "text", json_from_bytes(part)));
            rest = bytes_skip(rest, part.size);
        }
        buffer_drop_front(&stream->unread[which], text.size);
    }
}

void event_stream_emit(EventStream *stream, const char *name, json_t *data)
{
    LOCK_GUARD(&stream->mutex);

    add_output_events(stream, &stream->emitted);
    stream->framing->add_event(&stream->emitted, name, data);
    pthread_cond_signal(&stream->changed);
}

void event_stream_join_lines(EventStream *stream)
{
    LOCK_GUARD(&stream->mutex);

    stream->joins_lines = true;
}

bool event_stream_add_output(void *context, Stream which, Bytes bytes)
{
    EventStream *stream = context;
    LOCK_GUARD(&stream->mutex);

    buffer_append(&stream->unread[which], bytes);
    pthread_cond_signal(&stream->changed);
    return true;
}

static void *perform(void *context)
{
    EventStream *stream = context;
    json_t *result = stream->producer->perform(stream->job, stream, stream->caller_fd);

    if (result)
        stream->framing->add_event(&stream->result, "result", result);
    LOCK_GUARD(&stream->mutex);
    stream->has_result = result != NULL;
    stream->is_over = true;
    pthread_cond_signal(&stream->changed);
    return NULL;
}

static bool stops_within_line(const EventStream *stream)
{
    for (Stream which = 0; which < STREAM_COUNT; which++) {
        const Buffer *unread = &stream->unread[which];
        if (unread->size && unread->size < BLOCK_BYTES && unread->data[unread->size - 1] != '\n')
            return true;
    }
    return false;
}

static void await_line_ends(EventStream *stream)
{
    struct timespec deadline;
    int status = 0;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += LINE_WAIT_NS;
    deadline.tv_sec += deadline.tv_nsec / SECOND_NS;
    deadline.tv_nsec %= SECOND_NS;
    while (status == 0 && !stream->is_over && stops_within_line(stream))
        status =
            pthread_cond_clockwait(&stream->changed, &stream->mutex, CLOCK_MONOTONIC, &deadline);
}

static void collect_events(EventStream *stream)
{
    if (stream->joins_lines)
        await_line_ends(stream);
    buffer_append(&stream->events, buffer_bytes(&stream->emitted));
    stream->emitted.size = 0;
    add_output_events(stream, &stream->events);
    if (stream->is_over) {
        buffer_append(&stream->events, buffer_bytes(&stream->result));
        stream->ended = true;
    }
}

static void await_events(EventStream *stream)
{
    LOCK_GUARD(&stream->mutex);
    const Producer *producer = stream->producer;
    struct timespec deadline;

    for (collect_events(stream); !stream->events.size && !stream->ended; collect_events(stream)) {
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += producer->progress ? PROGRESS_SECONDS : KEEP_ALIVE_SECONDS;
        if (pthread_cond_clockwait(&stream->changed, &stream->mutex, CLOCK_MONOTONIC, &deadline) !=
            0)
            stream->framing->add_event(&stream->events, "quiet",
                                       producer->progress ? producer->progress(stream->job) : NULL);
    }
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t room)
{
    EventStream *stream = context;

    (void)position;
    while (stream->sent == stream->events.size) {
        if (stream->ended)
            return stream->has_result ? MHD_CONTENT_READER_END_OF_STREAM
                                      : MHD_CONTENT_READER_END_WITH_ERROR;
        stream->sent = stream->events.size = 0;
        await_events(stream);
    }
    return (ssize_t)buffer_copy_out(&stream->events, &stream->sent, out, room);
}

static void stream_free(void *context)
{
    EventStream *stream = context;

    if (stream->has_thread) {
        if (stream->producer->cancel)
            stream->producer->cancel(stream->job);
        pthread_join(stream->thread, NULL);
    }
    stream->producer->free(stream->job);
    fd_close(&stream->caller_fd);
    buffer_free(&stream->emitted);
    for (Stream which = 0; which < STREAM_COUNT; which++)
        buffer_free(&stream->unread[which]);
    buffer_free(&stream->events);
    buffer_free(&stream->result);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->mutex);
    free(stream);
}

Reply event_stream_answer(HttpRequest *http, const Framing *framing, const Producer *producer,
                          void *job, json_t *start)
{
    EventStream *stream = alloc_zeroed(sizeof(*stream));

    stream->framing = framing;
    stream->producer = producer;
    stream->job = job;
    stream->caller_fd = http_copy_socket(http);
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->changed, NULL);
    event_stream_emit(stream, "start", start);

    /* With no thread to be had, the job still has to leave its queue and get its record. */
    stream->has_thread = pthread_create(&stream->thread, NULL, perform, stream) == 0;
    if (!stream->has_thread) {
        producer->abandon(job);
        stream_free(stream);
        return http_refuse(http, MHD_HTTP_SERVICE_UNAVAILABLE, "no thread can be started");
    }

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_events, stream, stream_free);
    if (!response)
        stream_free(stream);
    else if (framing->closes_connection)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    return http_send(http, MHD_HTTP_OK, response, framing->media_type);
}
