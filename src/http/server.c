#include "http/server.h"

#include <gnutls/gnutls.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "http/conn_deadlines.h"

/* So much of a refused body is read and dropped: many clients only listen once it is sent. */
#define MAX_DROPPED_BYTES (4 * MAX_REQUEST_BYTES)

enum {
    LEAVING_CONNECTIONS = 256, /* that have been put out, and whose threads have yet to end */
    CONNECTION_MEMORY_BYTES = 131072,
};

struct Server {
    struct MHD_Daemon *daemon;
    const ServerConfig *config;
    ConnDeadlines *deadlines;
    McpCalls calls;
    atomic_bool draining;
    atomic_size_t answering;
    BodyBudget bodies;
    int drained_fd;
};

/* What lasts as long as a connection. */
typedef struct Client {
    Conn *conn;
    Peer peer;
} Client;

typedef struct RequestState {
    HttpRequest http;
    const Api *api;
    const RouteTable *table;
    const Route *route;
    unsigned status; /* anything but 200 is a refusal, and `refusal` its reason */
    Error refusal;
    uint64_t received_bytes;
    uint64_t dropped_bytes;
    BodyClaim claim;
    bool answering;
} RequestState;

static void refuse(RequestState *request_state, unsigned status, const char *reason)
{
    if (request_state->status == MHD_HTTP_OK) {
        request_state->status = status;
        error_format(&request_state->refusal, ERROR_INVALID, 0, "%s", reason);
    }
    buffer_free(&request_state->http.body);
    request_state->api->free_upload(TAKE_PTR(request_state->http.upload));
}

static Client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static Conn *conn_of(struct MHD_Connection *connection)
{
    const Client *client = client_of(connection);

    return client ? client->conn : NULL;
}

/* An upload knows its own limits. What is around the file in a form must have one too. */
static void check_size(RequestState *request_state, uint64_t bytes)
{
    if (request_state->http.upload ? bytes > MAX_UPLOAD_BYTES + MIB(1) : bytes > MAX_REQUEST_BYTES)
        refuse(request_state, MHD_HTTP_CONTENT_TOO_LARGE,
               request_state->http.upload ? "the file is over the limit of 1 GiB"
                                          : "the request's body is over the limit of 64 MiB");
}

static void refuse_as_busy(RequestState *request_state)
{
    refuse(request_state, request_state->api->busy_status(request_state->route),
           "too many large requests are waiting; try again shortly");
}

static void make_room(RequestState *request_state, uint64_t bytes)
{
    if (request_state->status == MHD_HTTP_OK && !request_state->http.upload &&
        request_state->route->body != BODY_NONE &&
        !body_claim_receive(&request_state->claim, bytes))
        refuse_as_busy(request_state);
}

static void await_turn_to_parse(RequestState *request_state)
{
    Bytes body = buffer_bytes(&request_state->http.body);
    Bytes json =
        request_state->route->body == BODY_BYTES
            ? bytes_of("")
            : bytes_skip(body, request_state->route->body == BODY_FRAMED_JSON ? FRAME_BYTES : 0);

    if (!body_claim_begin_parsing(&request_state->claim, body.size, json_count_values(json)))
        refuse_as_busy(request_state);
}

/* A page's form can't send this type, which is one more reason to insist on it. */
static bool is_json(const char *media_type)
{
    static const char wanted[] = "application/json";

    return !media_type || (strncasecmp(media_type, wanted, strlen(wanted)) == 0 &&
                           strchr("; ", media_type[strlen(wanted)]));
}

static Reply send_refusal(RequestState *request_state, const char *path)
{
    if (request_state->status != MHD_HTTP_METHOD_NOT_ALLOWED)
        return http_refuse(&request_state->http, request_state->status,
                           request_state->refusal.message);

    AUTO_FREE char *methods = router_methods(request_state->table, path);
    struct MHD_Response *response = http_json_response(
        request_state->table->word_refusal(request_state->status, request_state->refusal.message));
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, methods);
    return http_send(&request_state->http, request_state->status, response, "application/json");
}

/* What is not a route needs a key too, so that a stranger learns nothing of which are. */
static unsigned let_in(const Server *server, RequestState *request_state, const char *method,
                       const char *path)
{
    HttpRequest *http = &request_state->http;
    Credentials credentials = {
        http_header(http, MHD_HTTP_HEADER_HOST),
        http_header(http, MHD_HTTP_HEADER_ORIGIN),
        http_header(http, MHD_HTTP_HEADER_AUTHORIZATION),
        http_header(http, "X-API-Key"),
        &client_of(http->connection)->peer,
    };
    request_state->table = request_state->api->choose_routes(http, path);
    http->word_refusal = request_state->table->word_refusal;

    unsigned found = router_find(request_state->table, method, path, &request_state->route,
                                 &http->id, &request_state->refusal);
    Auth access = request_state->route ? request_state->route->access : ACCESS_KEY;
    const OriginPolicy *origin_policy = &server->config->origin_policy;
    Error denial;
    unsigned allowed = access == ACCESS_TOKEN || access == ACCESS_SANDBOX_ID
                           ? request_state->api->check_sandbox_access(http, origin_policy, access,
                                                                      &credentials, &denial)
                           : access_check(runner_store(http->runner), origin_policy, access,
                                          &credentials, &http->caller, &denial);

    if (allowed != MHD_HTTP_OK)
        request_state->refusal = denial;
    return allowed == MHD_HTTP_OK ? found : allowed;
}

static Reply on_headers(const Server *server, RequestState *request_state, const char *method,
                        const char *path)
{
    HttpRequest *http = &request_state->http;
    const char *length = http_header(http, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t announced = length ? strtoull(length, NULL, 10) : 0;

    request_state->status = let_in(server, request_state, method, path);
    if (request_state->status == MHD_HTTP_OK && request_state->route->body == BODY_FILE)
        request_state->status =
            request_state->api->begin_upload(http, announced, &request_state->refusal);
    check_size(request_state, announced);
    if (request_state->status == MHD_HTTP_OK && request_state->route->body == BODY_JSON &&
        !is_json(http_header(http, MHD_HTTP_HEADER_CONTENT_TYPE)))
        refuse(request_state, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
               "the Content-Type must be application/json");
    make_room(request_state, announced);
    conn_await_body(conn_of(http->connection), request_state->status == MHD_HTTP_OK &&
                                                   request_state->route->access != ACCESS_OPEN);

    /* A client that announces a huge body, or asks first, may be waiting for just this. */
    if (request_state->status != MHD_HTTP_OK &&
        (announced > MAX_DROPPED_BYTES || http_header(http, MHD_HTTP_HEADER_EXPECT)))
        return send_refusal(request_state, path);
    return MHD_YES;
}

static Reply on_body(RequestState *request_state, Bytes chunk)
{
    HttpRequest *http = &request_state->http;

    request_state->received_bytes += chunk.size;
    check_size(request_state, request_state->received_bytes);
    make_room(request_state, request_state->received_bytes);
    if (request_state->status != MHD_HTTP_OK)
        return (request_state->dropped_bytes += chunk.size) > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;

    conn_extend_deadline(conn_of(http->connection), chunk.size);
    if (http->upload) {
        request_state->status =
            request_state->api->add_to_upload(http->upload, chunk, &request_state->refusal);
        if (request_state->status != MHD_HTTP_OK)
            request_state->api->free_upload(TAKE_PTR(http->upload));
        return MHD_YES;
    }
    if (request_state->route->body != BODY_NONE)
        buffer_append(&http->body, chunk);
    return MHD_YES;
}

static void stop_answering(Server *server, RequestState *request_state)
{
    if (request_state->answering && --server->answering == 0 && server->draining)
        eventfd_write(server->drained_fd, 1);
    request_state->answering = false;
}

static Reply on_whole_request(Server *server, RequestState *request_state, const char *path)
{
    Conn *conn = conn_of(request_state->http.connection);

    if (request_state->status != MHD_HTTP_OK)
        return send_refusal(request_state, path);

    /* Counted before the look at the flag, so that a drain either sees it or is seen by it. */
    request_state->answering = true;
    server->answering++;
    request_state->http.draining = server->draining;
    request_state->http.path = path;

    /* Look-ups go on during a drain, but one after another they must not make it last. */
    if (request_state->http.draining && strcmp(request_state->route->method, "GET") == 0)
        stop_answering(server, request_state);

    /* The time that a run takes is not the client's to answer for. */
    conn_pause_deadline(conn);
    await_turn_to_parse(request_state);

    Reply reply = request_state->status == MHD_HTTP_OK
                      ? request_state->route->handle(&request_state->http)
                      : send_refusal(request_state, path);
    body_claim_end_parsing(&request_state->claim);
    conn_begin_reply(conn);
    return reply;
}

static Reply on_request(void *context, struct MHD_Connection *connection, const char *path,
                        const char *method, const char *version, const char *data,
                        size_t *data_size, void **state)
{
    Server *server = context;
    RequestState *request_state = *state;

    (void)version;
    if (!request_state) {
        request_state = *state = alloc_zeroed(sizeof(*request_state));
        request_state->api = server->config->api;
        request_state->http = (HttpRequest){
            .connection = connection,
            .runner = server->config->task_manager->runner,
            .sessions = server->config->sessions,
            .task_manager = server->config->task_manager,
            .calls = &server->calls,
            .e2b_registry = server->config->e2b_registry,
            .config = server->config->task_manager->config,
            .metrics = server->config->metrics,
            .tenant = request_state->http.caller.tenant,
            .claim = &request_state->claim,
        };
        request_state->claim = (BodyClaim){ &server->bodies, .tenant = request_state->http.tenant };
        return on_headers(server, request_state, method, path);
    }
    if (*data_size == 0)
        return on_whole_request(server, request_state, path);

    Bytes chunk = { data, *data_size };
    *data_size = 0;
    return on_body(request_state, chunk);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    Server *server = context;
    RequestState *request_state = TAKE_PTR(*state);

    conn_await_request(conn_of(connection));
    if (!request_state)
        return;

    if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK && *request_state->http.new_session_id.text)
        sessions_delete(request_state->http.sessions, request_state->http.tenant,
                        &request_state->http.new_session_id, &(Error){ 0 });
    body_claim_release(&request_state->claim);
    stop_answering(server, request_state);
    buffer_free(&request_state->http.body);
    request_state->api->free_upload(request_state->http.upload);
    free(request_state);
    server->config->on_request_end(server->config->context);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    Client *client = TAKE_PTR(*state);

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

        client = *state = alloc_zeroed(sizeof(*client));
        *client =
            (Client){ conn_deadlines_add(((Server *)context)->deadlines, fd), { .socket_fd = fd } };
    } else if (client) {
        conn_remove(client->conn);
        free(client);
    }
}

static size_t leave_encoded(void *context, struct MHD_Connection *connection, char *text)
{
    (void)context;
    (void)connection;
    return strlen(text);
}

int server_check_identity(const char *certificate, const char *private_key, Error *err)
{
    gnutls_datum_t chain = { (unsigned char *)certificate, (unsigned)strlen(certificate) };
    gnutls_datum_t key = { (unsigned char *)private_key, (unsigned)strlen(private_key) };
    gnutls_certificate_credentials_t credentials;
    int code = gnutls_certificate_allocate_credentials(&credentials);

    if (code == GNUTLS_E_SUCCESS) {
        code = gnutls_certificate_set_x509_key_mem(credentials, &chain, &key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(credentials);
    }
    if (code < 0)
        return error_set(
            err, ERROR_INVALID,
            "TLS needs a certificate and its private key, in PEM and with no passphrase: %s",
            gnutls_strerror(code));
    return 0;
}

static int start_daemon(Server *server, int listener_fd, Error *err)
{
    const ServerConfig *config = server->config;
    uint64_t room = config->task_manager->config->connections;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, listener_fd, NULL },
        { MHD_OPTION_CONNECTION_LIMIT, (intptr_t)(room + LEAVING_CONNECTIONS), NULL },
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL },
        { MHD_OPTION_CONNECTION_TIMEOUT, 0, NULL }, /* the doorman keeps the time */
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server },
        { MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL },
        { config->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
          (void *)config->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)config->private_key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };

    if (conn_deadlines_new(config->client_timeout_ms, room, &server->deadlines, err) < 0)
        return error_return(err);
    server->drained_fd = eventfd(0, EFD_CLOEXEC);
    if (server->drained_fd >= 0)
        server->daemon =
            MHD_start_daemon(flags | (config->certificate ? MHD_USE_TLS : 0), 0, NULL, NULL,
                             on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return server->daemon ? 0 : error_errno(err, "start the HTTP server");
}

static uint64_t count_tenants(const void *runner)
{
    return runner_count_tenants(runner);
}

int server_start(const ServerConfig *config, int *listener_fd, Server **ret_server, Error *err)
{
    Server *server = alloc_zeroed(sizeof(*server));

    server->config = config;
    server->drained_fd = -1;
    body_budget_init(&server->bodies, config->task_manager->config->service_bytes / 4,
                     count_tenants, config->task_manager->runner);
    pthread_mutex_init(&server->calls.mutex, NULL);
    if (start_daemon(server, *listener_fd, err) < 0) {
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
    conn_deadlines_shorten(server->deadlines);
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
    conn_deadlines_free(server->deadlines);
    fd_close(&server->drained_fd);
    free(server);
}
