#include "api/stream.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/lock.h"
#include "base/utf8.h"
#include "run/result_json.h"

enum {
    BLOCK_BYTES = 65536,
    KEEP_ALIVE_SECONDS = 15,
};

typedef struct EventStream {
    Runner *runner;
    RunRequest request;
    Run *run;
    Id id;
    int caller_fd;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t news;
    Buffer unread[STREAM_COUNT];
    char *result; /* set when the run is over */

    /* The reader's own. */
    Buffer events;
    size_t sent;
    bool ended;
} EventStream;

static bool keep_output(void *context, Stream which, Bytes bytes)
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
    Attendant attendant = { { -1, stream->caller_fd }, -1, keep_output, stream, false };
    AUTO(result_free) RunResult result = { 0 };

    run_perform(stream->run, &attendant, &result);
    char *line = json_to_line(result_to_json(&result));

    LOCK_GUARD(&stream->mutex);
    stream->result = line;
    pthread_cond_signal(&stream->news);
    return NULL;
}

static void add_event(EventStream *stream, const char *name, const char *line)
{
    buffer_printf(&stream->events, "event: %s\ndata: ", name);
    buffer_append(&stream->events, bytes_of(line));
    buffer_printf(&stream->events, "\n\n");
}

static void add_field_event(EventStream *stream, const char *name, const char *key, Bytes value)
{
    AUTO_FREE char *line = json_to_line(json_pack("{so}", key, json_from_bytes(value)));

    add_event(stream, name, line);
}

static void add_news(EventStream *stream)
{
    static const char *const names[] = { "stdout", "stderr" };

    for (Stream which = 0; which < STREAM_COUNT; which++) {
        Bytes unread = buffer_bytes(&stream->unread[which]);
        Bytes text = stream->result ? unread : utf8_complete(unread);

        for (Bytes rest = text; rest.size;) {
            Bytes part = utf8_head(rest, BLOCK_BYTES);
            add_field_event(stream, names[which], "text", part);
            rest = bytes_skip(rest, part.size);
        }
        buffer_drop_front(&stream->unread[which], text.size);
    }
    if (stream->result) {
        add_event(stream, "result", stream->result);
        stream->ended = true;
    }
}

/* A comment now and then keeps proxies, and our own idle timeout, from ending a quiet run. */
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

    if (stream->run) {
        runner_cancel(stream->runner, stream->request.tenant, &stream->id);
        pthread_join(stream->thread, NULL);
    }
    fd_close(&stream->caller_fd);
    request_free(&stream->request);
    for (Stream which = 0; which < STREAM_COUNT; which++)
        buffer_free(&stream->unread[which]);
    buffer_free(&stream->events);
    free(stream->result);
    pthread_cond_destroy(&stream->news);
    pthread_mutex_destroy(&stream->mutex);
    free(stream);
}

/* With no thread to be had, the run still has to leave the queue and get its record. */
static int start_thread(EventStream *stream, Error *err)
{
    int code = pthread_create(&stream->thread, NULL, perform, stream);

    if (code == 0)
        return 0;
    run_abandon(TAKE_PTR(stream->run));
    errno = code;
    return error_errno(err, "start a thread for the run");
}

Reply stream_answer(Exchange *exchange, RunRequest *request)
{
    EventStream *stream = alloc_zeroed(sizeof(*stream));
    Error err;

    stream->runner = exchange->runner;
    stream->request = *request;
    *request = request_new();
    stream->caller_fd = exchange_copy_socket(exchange);
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->news, NULL);

    buffer_free(&exchange->body);
    unsigned status = exchange_admit(exchange, &stream->request, &stream->run, &err);
    if (status == MHD_HTTP_OK) {
        stream->id = *run_id(stream->run);
        add_field_event(stream, "start", "run_id", bytes_of(stream->id.text));
        if (start_thread(stream, &err) < 0)
            status = MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    if (status != MHD_HTTP_OK) {
        stream_free(stream);
        return exchange_refuse(exchange, status, err.message);
    }

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_events, stream, stream_free);
    if (!response)
        stream_free(stream);
    return exchange_send(exchange, MHD_HTTP_OK, response, "text/event-stream");
}
