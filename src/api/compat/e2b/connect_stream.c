#include "api/compat/e2b/connect_stream.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

#include "api/compat/e2b/routes.h"
#include "base/alloc.h"
#include "base/clock.h"

#define MEDIA_TYPE "application/connect+json"

enum {
    FLAG_END = 2,
    BLOCK_BYTES = 65536,
    KEEPALIVE_SECONDS = 15, /* at most */
    MAX_NUMBER_DIGITS = 10, /* the protocol's, for a timeout */
};

struct ConnectStream {
    const ConnectSource *source;
    void *context;
    SessionRef ref;
    char tenant[MAX_TENANT_BYTES + 1];
    int caller_fd;
    uint64_t deadline_ms;
    uint64_t keepalive_ms;
    Buffer wire;
    size_t sent;
    bool has_ended;
};

static void add_message(Buffer *wire, char flags, json_t *message)
{
    AUTO_FREE char *text = json_to_line(message);
    uint32_t length = htonl((uint32_t)strlen(text));

    buffer_append(wire, (Bytes){ &flags, 1 });
    buffer_append(wire, (Bytes){ (const char *)&length, sizeof(length) });
    buffer_append(wire, bytes_of(text));
}

static void add_failure(Buffer *wire, unsigned status, const char *message)
{
    add_message(wire, FLAG_END, json_pack("{so}", "error", e2b_connect_error(status, message)));
}

void connect_stream_send(ConnectStream *stream, json_t *message)
{
    add_message(&stream->wire, 0, message);
}

void connect_stream_end(ConnectStream *stream)
{
    add_message(&stream->wire, FLAG_END, json_object());
    stream->has_ended = true;
}

void connect_stream_fail(ConnectStream *stream, unsigned status, const char *message)
{
    add_failure(&stream->wire, status, message);
    stream->has_ended = true;
}

Reply connect_stream_refuse(HttpRequest *http, unsigned status, const char *message)
{
    AUTO(buffer_free) Buffer wire = { 0 };

    add_failure(&wire, status, message);
    return http_send_bytes(http, MHD_HTTP_OK, buffer_bytes(&wire), MEDIA_TYPE);
}

int connect_stream_parse(const HttpRequest *http, json_t **ret_body, Error *err)
{
    if (json_parse_request(bytes_skip(buffer_bytes(&http->body), FRAME_BYTES), ret_body, err) < 0)
        return error_return(err);
    return http_check_open(http, err);
}

static uint64_t number_in_header(const HttpRequest *http, const char *name)
{
    Bytes text = bytes_of(http_header(http, name));

    return bytes_leading_digits(text) == text.size && text.size <= MAX_NUMBER_DIGITS
               ? strtoull(text.data, NULL, 10)
               : 0;
}

uint64_t connect_stream_timeout_ms(const HttpRequest *http)
{
    return number_in_header(http, "Connect-Timeout-Ms");
}

/* Returns false if the client has gone. */
static bool await_messages(ConnectStream *stream)
{
    for (uint64_t quiet_until_ms = clock_now_ms() + stream->keepalive_ms; !stream->wire.size;) {
        if (cancel_wait(&(Cancel){ -1, stream->caller_fd }, -1, 0) == -ERROR_CANCELLED)
            return false;
        if (sessions_have_drained(stream->ref.sessions))
            connect_stream_fail(stream, MHD_HTTP_SERVICE_UNAVAILABLE, "the service is stopping");
        else if (clock_now_ms() >= stream->deadline_ms)
            connect_stream_fail(stream, MHD_HTTP_GATEWAY_TIMEOUT, "the call's time is up");
        else if (clock_now_ms() >= quiet_until_ms)
            connect_stream_send(stream, stream->source->keepalive());
        else
            stream->source->advance(stream->context, &stream->ref, stream);
    }
    return true;
}

static ssize_t read_on(void *context, uint64_t position, char *out, size_t room)
{
    ConnectStream *stream = context;

    (void)position;
    if (stream->sent == stream->wire.size) {
        if (stream->has_ended)
            return MHD_CONTENT_READER_END_OF_STREAM;
        stream->sent = stream->wire.size = 0;
        if (!await_messages(stream))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    return (ssize_t)buffer_copy_out(&stream->wire, &stream->sent, out, room);
}

static void stream_free(void *context)
{
    ConnectStream *stream = context;

    stream->source->free(stream->context, &stream->ref);
    fd_close(&stream->caller_fd);
    buffer_free(&stream->wire);
    free(stream);
}

Reply connect_stream_answer(HttpRequest *http, const ConnectSource *source, void *context,
                            json_t *first)
{
    ConnectStream *stream = alloc_zeroed(sizeof(*stream));
    uint64_t timeout_ms = connect_stream_timeout_ms(http);
    uint64_t seconds = number_in_header(http, "Keepalive-Ping-Interval");

    *stream = (ConnectStream){
        source,
        context,
        http_session(http, &http->session_id),
        .caller_fd = http_copy_socket(http),
        .deadline_ms = timeout_ms ? clock_now_ms() + timeout_ms : UINT64_MAX,
        .keepalive_ms = (seconds ? MIN(seconds, KEEPALIVE_SECONDS) : KEEPALIVE_SECONDS) * 1000,
    };
    snprintf(stream->tenant, sizeof(stream->tenant), "%s", stream->ref.tenant);
    stream->ref.tenant = stream->tenant;
    connect_stream_send(stream, first);
    buffer_free(&http->body);

    struct MHD_Response *response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
                                                                      read_on, stream, stream_free);
    if (!response)
        stream_free(stream);
    return http_send(http, MHD_HTTP_OK, response, MEDIA_TYPE);
}
