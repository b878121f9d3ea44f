#include "api/server.h"

#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>

#include "api/routes.h"
#include "base/alloc.h"

/* A refused body is read and dropped, up to this, since many clients only listen once it is sent.
 */
#define MAX_DROPPED_BYTES (4 * MAX_REQUEST_BYTES)

/* For the bodies of all requests that are being read, waiting or running. */
#define MAX_HELD_BYTES GIB(2)

enum {
    IDLE_SECONDS = 60,
    SPARE_CONNECTIONS = 1024, /* beyond those of a full queue, for look-ups and refusals */
};

struct Server {
    struct MHD_Daemon *daemon;
    Desk *desk;
    Guard guard;
    atomic_bool draining;
    atomic_size_t answering;
    atomic_uint_fast64_t held_bytes;
    int drained_fd;
};

typedef struct Intake {
    Exchange exchange;
    const Route *route;
    unsigned status; /* anything but 200 is a refusal, and `refusal` its reason */
    Error refusal;
    uint64_t received_bytes;
    uint64_t held_bytes;
    bool answering;
} Intake;

static void refuse(Intake *intake, unsigned status, const char *reason)
{
    if (intake->status == MHD_HTTP_OK) {
        intake->status = status;
        error_format(&intake->refusal, EINVAL, 0, "%s", reason);
    }
    buffer_free(&intake->exchange.body);
}

static void check_size(Intake *intake, uint64_t bytes)
{
    if (bytes > MAX_REQUEST_BYTES)
        refuse(intake, MHD_HTTP_CONTENT_TOO_LARGE,
               "the request's body is over the limit of 64 MiB");
}

/* A page's form can't send this type, which is one more reason to insist on it. */
static bool is_json(const char *media_type)
{
    static const char wanted[] = "application/json";

    return !media_type || (strncasecmp(media_type, wanted, strlen(wanted)) == 0 &&
                           strchr("; ", media_type[strlen(wanted)]));
}

static Reply send_refusal(Intake *intake, const char *path)
{
    if (intake->status != MHD_HTTP_METHOD_NOT_ALLOWED)
        return exchange_refuse(&intake->exchange, intake->status, intake->refusal.message);

    AUTO_FREE char *text = json_to_line(exchange_error(intake->status, intake->refusal.message));
    AUTO_FREE char *methods = routes_methods(path);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, methods);
    return exchange_send(&intake->exchange, intake->status, response, "application/json");
}

static Reply on_headers(const Server *server, Intake *intake, const char *method, const char *path)
{
    Exchange *exchange = &intake->exchange;
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t announced = length ? strtoull(length, NULL, 10) : 0;

    if (guard_check(&server->guard, exchange_header(exchange, MHD_HTTP_HEADER_HOST),
                    exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN), &intake->refusal) < 0)
        intake->status = MHD_HTTP_FORBIDDEN;
    else
        intake->status = routes_find(method, path, &intake->route, &exchange->id, &intake->refusal);

    check_size(intake, announced);
    if (intake->status == MHD_HTTP_OK && intake->route->takes_json &&
        !is_json(exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE)))
        refuse(intake, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
               "the Content-Type must be application/json");

    /* A client that announces a huge body, or asks first, may be waiting for just this. */
    if (intake->status != MHD_HTTP_OK &&
        (announced > MAX_DROPPED_BYTES || exchange_header(exchange, MHD_HTTP_HEADER_EXPECT)))
        return send_refusal(intake, path);
    return MHD_YES;
}

static Reply on_body(Server *server, Intake *intake, Bytes chunk)
{
    intake->received_bytes += chunk.size;
    check_size(intake, intake->received_bytes);
    if (intake->status != MHD_HTTP_OK)
        return intake->received_bytes > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;

    buffer_append(&intake->exchange.body, chunk);
    intake->held_bytes += chunk.size;
    if (atomic_fetch_add(&server->held_bytes, chunk.size) + chunk.size > MAX_HELD_BYTES)
        refuse(intake, MHD_HTTP_TOO_MANY_REQUESTS, "too many large requests are waiting");
    return MHD_YES;
}

static Reply on_whole_request(Server *server, Intake *intake, const char *path)
{
    struct MHD_Connection *connection = intake->exchange.connection;

    if (intake->status != MHD_HTTP_OK)
        return send_refusal(intake, path);

    /* Counted before the look at the flag, so that a drain either sees it or is seen by it. */
    intake->answering = true;
    server->answering++;
    intake->exchange.draining = server->draining;
    intake->exchange.path = path;

    /* The time that a run takes is not the connection's idle time. */
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    Reply reply = intake->route->handle(&intake->exchange);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, (unsigned)IDLE_SECONDS);
    return reply;
}

static Reply on_request(void *context, struct MHD_Connection *connection, const char *path,
                        const char *method, const char *version, const char *data,
                        size_t *data_size, void **state)
{
    Server *server = context;
    Intake *intake = *state;

    (void)version;
    if (!intake) {
        intake = *state = alloc_zeroed(sizeof(*intake));
        intake->exchange = (Exchange){ .connection = connection,
                                       .runner = server->desk->runner,
                                       .desk = server->desk,
                                       .config = server->desk->config,
                                       .tenant = DEFAULT_TENANT };
        return on_headers(server, intake, method, path);
    }
    if (*data_size == 0)
        return on_whole_request(server, intake, path);

    Bytes chunk = { data, *data_size };
    *data_size = 0;
    return on_body(server, intake, chunk);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    Server *server = context;
    Intake *intake = TAKE_PTR(*state);

    (void)connection;
    (void)how;
    if (!intake)
        return;

    server->held_bytes -= intake->held_bytes;
    if (intake->answering && --server->answering == 0 && server->draining)
        eventfd_write(server->drained_fd, 1);
    buffer_free(&intake->exchange.body);
    free(intake);
}

static size_t leave_encoded(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context;
    (void)connection;
    return strlen(text);
}

int server_start(Desk *desk, const Guard *guard, int *listener_fd, Server **ret_server, Error *err)
{
    const RunConfig *config = desk->config;
    Server *server = alloc_zeroed(sizeof(*server));
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, *listener_fd, NULL },
        { MHD_OPTION_CONNECTION_LIMIT,
          (intptr_t)(config->workers + config->queue + SPARE_CONNECTIONS), NULL },
        { MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server },
        { MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL },
        { MHD_OPTION_END, 0, NULL },
    };

    server->desk = desk;
    server->guard = *guard;
    server->drained_fd = eventfd(0, EFD_CLOEXEC);
    if (server->drained_fd >= 0)
        server->daemon = MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
            NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon) {
        error_format(err, errno, errno, "start the HTTP server");
        server_free(server);
        return error_return(err);
    }
    *listener_fd = -1;
    *ret_server = server;
    return 0;
}

int server_drain(Server *server)
{
    server->draining = true;
    if (server->answering == 0)
        eventfd_write(server->drained_fd, 1);
    return server->drained_fd;
}

void server_free(Server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    fd_close(&server->drained_fd);
    free(server);
}
