/*
 * POST /mcp. A reply is one JSON object, or for a call that asks for progress a stream of events. A
 * client of the older generation is given a session id, which only tells its requests from others'
 * when it cancels one: nothing is kept under it.
 */
#include <semaphore.h>
#include <string.h>

#include "api/routes.h"
#include "base/alloc.h"
#include "base/base64.h"
#include "base/clock.h"
#include "http/event_stream.h"
#include "mcp/methods.h"

#define SESSION_HEADER "Mcp-Session-Id"
#define VERSION_HEADER "MCP-Protocol-Version"

/* The protocol asks for this even where a key, which no page can forge, makes it needless. */
static bool has_foreign_origin(const HttpRequest *http)
{
    Bytes origin = bytes_of(http_header(http, MHD_HTTP_HEADER_ORIGIN));
    const char *host = http_header(http, MHD_HTTP_HEADER_HOST);

    return origin.size &&
           (!host || !bytes_seek(&origin, "://") || strcasecmp(origin.data, host) != 0);
}

static bool header_says(const HttpRequest *http, const char *name, const char *text)
{
    static const char opening[] = "=?base64?";
    static const char closing[] = "?=";
    Bytes value = bytes_of(http_header(http, name));
    Bytes inside = bytes_skip(value, strlen(opening));
    AUTO(buffer_free) Buffer decoded = { 0 };

    if (!bytes_starts_with(value, opening) ||
        !bytes_equal(bytes_tail(inside, strlen(closing)), closing))
        return text && bytes_equal(value, text);
    return text &&
           base64_append_decoded(&decoded, bytes_head(inside, inside.size - strlen(closing))) &&
           bytes_equal(buffer_bytes(&decoded), text);
}

/* A gateway may have judged the request by its headers, so the body must not say otherwise. */
static const char *find_mismatch(const HttpRequest *http, const McpMessage *request)
{
    const char *subject = mcp_message_is(request, "tools/call")       ? "name"
                          : mcp_message_is(request, "resources/read") ? "uri"
                                                                      : NULL;

    if (!bytes_equal(bytes_of(http_header(http, VERSION_HEADER)), request->version))
        return "the header " VERSION_HEADER " must repeat the version in _meta";
    if (!bytes_equal(bytes_of(http_header(http, "Mcp-Method")), request->method))
        return "the header Mcp-Method must repeat the method";
    if (subject && !header_says(http, "Mcp-Name", mcp_message_text(request, subject)))
        return "the header Mcp-Name must repeat the name or the uri";
    return NULL;
}

/* Returns NULL, or the reply with which to refuse it. */
static json_t *check_headers(const HttpRequest *http, const McpMessage *request)
{
    const char *version = http_header(http, VERSION_HEADER);

    if (request->version) {
        const char *mismatch = find_mismatch(http, request);
        return mismatch ? mcp_error(request, MCP_HEADER_MISMATCH, mismatch) : NULL;
    }
    if (version && strcmp(version, MCP_MODERN) == 0)
        return mcp_error(request, MCP_INVALID_PARAMS, "_meta needs " MCP_META "protocolVersion");
    if (version && !mcp_is_old_version(version) && !mcp_message_is(request, "initialize"))
        return mcp_refuse_version(request, version);
    return NULL;
}

/* With no session id there is no telling clients apart, and so each request stands alone. */
static char *name_client(const HttpRequest *http)
{
    const char *session = http_header(http, SESSION_HEADER);

    return alloc_printf("%s %s", http->tenant, session && *session ? session : id_new().text);
}

/* A cancelled request must get no reply, and only a stream of events may end without one. */
static Reply send_no_reply(HttpRequest *http)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);

    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    return http_send(http, MHD_HTTP_OK, response, "text/event-stream");
}

static Reply send_reply(HttpRequest *http, const McpMessage *request, json_t *reply)
{
    json_int_t fault = json_integer_value(json_object_get(json_object_get(reply, "error"), "code"));
    bool opens_session = !fault && mcp_message_is(request, "initialize");
    Id session = id_new();

    return http_send_json_with(
        http, request->version && fault == MCP_NO_SUCH_METHOD ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
        reply, SESSION_HEADER, opens_session ? session.text : NULL);
}

static void end_parsing(void *claim)
{
    body_claim_end_parsing(claim);
}

static McpCaller caller_of(HttpRequest *http, Error *closed)
{
    return (McpCaller){
        .runner = http->runner,
        .sessions = http->sessions,
        .task_manager = http->task_manager,
        .config = http->config,
        .tenant = http->tenant,
        .key_id = http->caller.id,
        .closed = http_check_open(http, closed) < 0 ? closed->message : NULL,
        .new_session_id = &http->new_session_id,
        .on_admitted = end_parsing,
        .context = http->claim,
    };
}

/* Gives the response, or NULL if none is to be sent. */
static json_t *perform(McpCalls *calls, const McpCaller *caller, const McpMessage *request,
                       const char *client)
{
    McpCall call = { client, request->id, .socket_fd = caller->socket_fd };

    mcp_calls_add(calls, &call);
    json_auto_t *reply = mcp_answer(caller, request);
    mcp_calls_remove(calls, &call);

    /* A write to a client that has hung up succeeds, so the server would not notice. */
    bool has_hung_up = *caller->new_session_id->text &&
                       cancel_wait(&(Cancel){ -1, caller->socket_fd }, -1, 0) == -ERROR_CANCELLED;
    if (!call.is_cancelled && !has_hung_up)
        return json_incref(reply);
    mcp_abandon_call(caller);
    return NULL;
}

static Reply answer(HttpRequest *http, const McpMessage *request, const char *client)
{
    AUTO_CLOSE int socket_fd = http_copy_socket(http);
    Error closed;
    McpCaller caller = caller_of(http, &closed);

    caller.socket_fd = socket_fd;
    json_t *reply = perform(http->calls, &caller, request, client);
    return reply ? send_reply(http, request, reply) : send_no_reply(http);
}

/* A call that is answered with events. It may outlast its HttpRequest. */
typedef struct StreamedCall {
    McpCalls *calls;
    McpCaller caller;
    McpMessage request;
    char *client;
    char tenant[MAX_TENANT_BYTES + 1];
    Error closed;
    Id new_session_id;
    uint64_t started_ms;

    /* Until the call is admitted the handler waits, and so keeps its turn at parsing. */
    HttpRequest *http;
    sem_t *admitted;
} StreamedCall;

static void release_handler(void *context)
{
    StreamedCall *job = context;

    if (!job->admitted)
        return;
    TAKE_PTR(job->http)->new_session_id = job->new_session_id;
    sem_post(TAKE_PTR(job->admitted));
}

static json_t *perform_streamed(void *context, EventStream *stream, int caller_fd)
{
    StreamedCall *job = context;

    (void)stream;
    job->caller.socket_fd = caller_fd;
    json_t *reply = perform(job->calls, &job->caller, &job->request, job->client);
    release_handler(job);
    return reply ? reply : json_null();
}

static json_t *report_progress(void *context)
{
    const StreamedCall *job = context;

    return mcp_progress(&job->request, (clock_now_ms() - job->started_ms) / 1000);
}

static void free_streamed(void *context)
{
    StreamedCall *job = context;

    mcp_message_free(&job->request);
    free(job->client);
    free(job);
}

static void add_message(Buffer *wire, const char *name, json_t *message)
{
    (void)name;
    if (json_is_object(message))
        event_stream_sse.add_event(wire, "message", message);
}

/* Takes the request over. */
static Reply answer_with_progress(HttpRequest *http, McpMessage *request, const char *client)
{
    /* Cancelling shuts the socket for reading, by when it is too late for a header to say so. */
    static const Framing framing = { "text/event-stream", add_message, .closes_connection = true };
    static const Producer producer = { .perform = perform_streamed,
                                       .abandon = release_handler,
                                       .free = free_streamed,
                                       .progress = report_progress };
    StreamedCall *job = alloc_zeroed(sizeof(*job));
    sem_t admitted;

    sem_init(&admitted, 0, 0);
    *job = (StreamedCall){
        .calls = http->calls,
        .request = *request,
        .client = alloc_optional(client),
        .started_ms = clock_now_ms(),
        .http = http,
        .admitted = &admitted,
    };
    *request = (McpMessage){ 0 };
    snprintf(job->tenant, sizeof(job->tenant), "%s", http->tenant);
    job->caller = caller_of(http, &job->closed);
    job->caller.tenant = job->tenant;
    job->caller.new_session_id = &job->new_session_id;
    job->caller.on_admitted = release_handler;
    job->caller.context = job;

    Reply reply = event_stream_answer(http, &framing, &producer, job, NULL);
    TEMP_FAILURE_RETRY(sem_wait(&admitted));
    sem_destroy(&admitted);
    return reply;
}

/* The most specific range that covers the type decides. */
static bool accepts_events(const HttpRequest *http)
{
    const char *accept = bytes_of(http_header(http, MHD_HTTP_HEADER_ACCEPT)).data;

    for (const char *const *range = WORDS("text/event-stream", "text/*", "*/*"); *range; range++) {
        Bytes rest = bytes_of(strcasestr(accept, *range));
        Bytes entry = bytes_split(&rest, ',');

        if (entry.size)
            return !bytes_seek(&entry, "q=") || strtod(entry.data, NULL) > 0;
    }
    return false;
}

static bool wants_progress(const HttpRequest *http, const McpMessage *request)
{
    json_auto_t *progress = mcp_progress(request, 0);

    return progress && mcp_message_is(request, "tools/call") && accepts_events(http);
}

Reply mcp_post(HttpRequest *http)
{
    AUTO(mcp_message_free) McpMessage message = { 0 };
    AUTO_FREE char *client = name_client(http);

    if (has_foreign_origin(http))
        return http_refuse(http, MHD_HTTP_FORBIDDEN,
                           "requests from a page with another Origin are refused");

    json_t *refusal = mcp_message_parse(buffer_bytes(&http->body), &message);
    bool is_request = message.id && message.method;
    buffer_free(&http->body);
    if (!refusal && is_request)
        refusal = check_headers(http, &message);
    if (refusal)
        return http_send_json(http, MHD_HTTP_BAD_REQUEST, refusal);
    if (is_request)
        return wants_progress(http, &message) ? answer_with_progress(http, &message, client)
                                              : answer(http, &message, client);

    mcp_calls_notify(http->calls, client, &message);
    return http_send_bytes(http, MHD_HTTP_ACCEPTED, bytes_of(""), NULL);
}
