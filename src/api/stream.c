#include "api/stream.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "base/utf8.h"

enum {
    BLOCK_BYTES = 65536,
    KEEP_ALIVE_SECONDS = 15,
};

struct EventStream {
    const Producer *producer;
    void *job;
    Telemetry *telemetry;
    int caller_fd;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t mutex;
    pthread_cond_t news;
    Buffer unread[STREAM_COUNT];
    Buffer emitted;
    char *result; /* set when the job is over */

    /* The reader's own. */
    Buffer events;
    size_t sent;
    bool ended;
};

static void add_event(Buffer *events, const char *name, const char *line)
{
    buffer_printf(events, "event: %s\ndata: ", name);
    buffer_append(events, bytes_of(line));
    buffer_printf(events, "\n\n");
}

void stream_emit(EventStream *stream, const char *name, json_t *data)
{
    AUTO_FREE char *line = json_to_line(data);
    LOCK_GUARD(&stream->mutex);

    add_event(&stream->emitted, name, line);
    pthread_cond_signal(&stream->news);
}

Telemetry *stream_telemetry(const EventStream *stream)
{
    return stream->telemetry;
}

bool stream_keep_output(void *context, Stream which, Bytes bytes)
{
    EventStream *stream = context;
    LOCK_GUARD(&stream->mutex);

    buffer_append(&stream->unread[which], bytes);
    pthread_cond_signal(&stream->news);
    return true;
}

static void *perform(void *context)
{
    EventStream *stream = context;
    char *line = json_to_line(stream->producer->perform(stream->job, stream, stream->caller_fd));

    LOCK_GUARD(&stream->mutex);
    stream->result = line;
    pthread_cond_signal(&stream->news);
    return NULL;
}

static void add_news(EventStream *stream)
{
    static const char *const names[] = { "stdout", "stderr" };

    buffer_append(&stream->events, buffer_bytes(&stream->emitted));
    stream->emitted.size = 0;
    for (Stream which = 0; which < STREAM_COUNT; which++) {
        Bytes unread = buffer_bytes(&stream->unread[which]);
        Bytes text = stream->result ? unread : utf8_complete(unread);

        for (Bytes rest = text; rest.size;) {
            Bytes part = utf8_head(rest, BLOCK_BYTES);
            AUTO_FREE char *line = json_to_line(json_pack("{so}", "text", json_from_bytes(part)));
            add_event(&stream->events, names[which], line);
            rest = bytes_skip(rest, part.size);
        }
        buffer_drop_front(&stream->unread[which], text.size);
    }
    if (stream->result) {
        add_event(&stream->events, "result", stream->result);
        stream->ended = true;
    }
}

/* A comment now and then keeps proxies from ending a quiet run. */
static void await_events(EventStream *stream)
{
    LOCK_GUARD(&stream->mutex);
    struct timespec deadline;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += KEEP_ALIVE_SECONDS;
    for (add_news(stream); stream->events.size == 0; add_news(stream))
        if (pthread_cond_clockwait(&stream->news, &stream->mutex, CLOCK_MONOTONIC, &deadline) != 0)
            buffer_printf(&stream->events, ": running\n");
}

static ssize_t read_events(void *context, uint64_t position, char *out, size_t room)
{
    EventStream *stream = context;

    (void)position;
    if (stream->sent == stream->events.size) {
        if (stream->ended)
            return MHD_CONTENT_READER_END_OF_STREAM;
        stream->sent = stream->events.size = 0;
        await_events(stream);
    }

    size_t size = MIN(room, stream->events.size - stream->sent);
    memcpy(out, stream->events.data + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void stream_free(void *context)
{
    EventStream *stream = context;

    if (stream->has_thread) {
        stream->producer->cancel(stream->job);
        pthread_join(stream->thread, NULL);
    }
    stream->producer->free(stream->job);
    fd_close(&stream->caller_fd);
    buffer_free(&stream->emitted);
    for (Stream which = 0; which < STREAM_COUNT; which++)
        buffer_free(&stream->unread[which]);
    buffer_free(&stream->events);
    free(stream->result);
    pthread_cond_destroy(&stream->news);
    pthread_mutex_destroy(&stream->mutex);
    free(stream);
}

Reply stream_answer(Exchange *exchange, const Producer *producer, void *job, json_t *start)
{
    EventStream *stream = alloc_zeroed(sizeof(*stream));

    stream->producer = producer;
    stream->job = job;
    stream->telemetry = exchange->telemetry;
    stream->caller_fd = exchange_copy_socket(exchange);
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->news, NULL);
    stream_emit(stream, "start", start);

    /* With no thread to be had, the job still has to leave its queue and get its record. */
    stream->has_thread = pthread_create(&stream->thread, NULL, perform, stream) == 0;
    if (!stream->has_thread) {
        producer->abandon(job);
        stream_free(stream);
        return exchange_refuse(exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "no thread can be started");
    }

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_events, stream, stream_free);
    if (!response)
        stream_free(stream);
    return exchange_send(exchange, MHD_HTTP_OK, response, "text/event-stream");
}
