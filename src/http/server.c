#include "http/server.h"

#include <gnutls/gnutls.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "http/conn_deadlines.h"
#include "session/directory.h"

/* So much of a refused body is read and dropped: many clients only listen once it is sent. */
#define MAX_DROPPED_BYTES (4 * MAX_REQUEST_BYTES)

enum {
    CLOSING_CONNECTIONS = 256, /* that were dropped, and whose threads have yet to end */
    CONNECTION_MEMORY_BYTES = 131072,
};

struct Server {
    struct MHD_Daemon *daemon;
    const ServerConfig *config;
    ConnDeadlines *deadlines;
    McpCalls calls;
    ToolExchanges tool_exchanges;
    atomic_bool draining;
    atomic_size_t answering;
    BodyBudget bodies;
    _Atomic uint64_t large_body_bytes;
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
    Client *client;
    const RouteTable *table;
    const Route *route;
    unsigned status; /* anything but 200 is a refusal, and `refusal` its reason */
    Error refusal;
    uint64_t received_bytes;
    uint64_t dropped_bytes;
    BodyClaim claim;
    bool answering;
} RequestState;

static void refuse(RequestState *state, unsigned status, const char *reason)
{
    if (state->status == MHD_HTTP_OK) {
        state->status = status;
        error_format(&state->refusal, ERROR_INVALID, 0, "%s", reason);
    }
    buffer_free(&state->http.body);
    large_body_free(&state->http.large_body);
    state->api->free_upload(TAKE_PTR(state->http.upload));
}

static void fail(RequestState *state, const Error *err)
{
    refuse(state, state->http.errors.status_of(err), err->message);
}

static Client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static bool takes_file(const RequestState *state)
{
    return state->http.upload || (state->route && state->route->body == BODY_LARGE);
}

/* An upload knows its own limits. What is around the file in a form must have one too. */
static void check_size(RequestState *state, uint64_t bytes)
{
    if (takes_file(state) ? bytes > MAX_UPLOAD_BYTES + MIB(1) : bytes > MAX_REQUEST_BYTES)
        refuse(state, MHD_HTTP_CONTENT_TOO_LARGE,
               takes_file(state) ? "the file is over the limit of 1 GiB"
                                 : "the request's body is over the limit of 64 MiB");
}

static void refuse_as_busy(RequestState *state)
{
    refuse(state, state->api->busy_status(state->route),
           "too many large requests are waiting; try again shortly");
}

static void reserve_body(RequestState *state, uint64_t bytes)
{
    if (state->status == MHD_HTTP_OK && !takes_file(state) && state->route->body != BODY_NONE &&
        !body_claim_receive(&state->claim, bytes))
        refuse_as_busy(state);
}

static void await_turn_to_parse(RequestState *state)
{
    Bytes body = buffer_bytes(&state->http.body);
    Bytes json = state->route->body == BODY_BYTES
                     ? bytes_of("")
                     : bytes_skip(body, state->route->body == BODY_FRAMED_JSON ? FRAME_BYTES : 0);

    if (!body_claim_begin_parsing(&state->claim, body.size, json_count_values(json)))
        refuse_as_busy(state);
}

/* A page's form can't send this type, which is one more reason to insist on it. */
static bool is_json(const char *media_type)
{
    static const char wanted[] = "application/json";

    return !media_type || (strncasecmp(media_type, wanted, strlen(wanted)) == 0 &&
                           strchr("; ", media_type[strlen(wanted)]));
}

static Reply send_refusal(RequestState *state, const char *path)
{
    AUTO_FREE char *methods =
        state->status == MHD_HTTP_METHOD_NOT_ALLOWED ? router_methods(state->table, path) : NULL;

    return http_send_json_with(&state->http, state->status,
                               state->http.errors.body_of(state->status, state->refusal.message),
                               MHD_HTTP_HEADER_ALLOW, methods);
}

/* What is not a route needs a key too, so that a stranger learns nothing of which are. */
static int authorize(const Server *server, RequestState *state, Error *err)
{
    HttpRequest *http = &state->http;
    const OriginPolicy *policy = &server->config->origin_policy;
    Access access = state->route ? state->route->access : ACCESS_KEY;
    Credentials credentials = {
        http_header(http, MHD_HTTP_HEADER_HOST),
        http_header(http, MHD_HTTP_HEADER_ORIGIN),
        http_header(http, MHD_HTTP_HEADER_AUTHORIZATION),
        http_header(http, "X-API-Key"),
        &state->client->peer,
    };

    if (access == ACCESS_TOKEN || access == ACCESS_SANDBOX_ID)
        return state->api->check_sandbox_access(http, policy, access, &credentials, err);
    if (access == ACCESS_JWT)
        return state->api->check_jwt_access(http, policy, &credentials, err);
    return auth_check(runner_store(http->runner), policy, access, &credentials, &http->caller, err);
}

/* Nothing is taken in for a session that the caller does not have. */
static int begin_file(const RequestState *state, HttpRequest *http, uint64_t announced, Error *err)
{
    AUTO(session_entry_free) SessionEntry entry = { 0 };
    SessionRef ref = http_session(http, &http->id);

    if (state->route->body == BODY_FILE)
        return state->api->begin_upload(http, announced, err);
    return state->route->body == BODY_LARGE && *http->id.text ? directory_find(&ref, &entry, err)
                                                              : 0;
}

static void refuse_as_unrouted(RequestState *state, const char *method, const char *path)
{
    AUTO_FREE char *methods = router_methods(state->table, path);
    AUTO_FREE char *reason = alloc_printf("there is no %.16s %.200s", method, path);

    refuse(state, *methods ? MHD_HTTP_METHOD_NOT_ALLOWED : MHD_HTTP_NOT_FOUND, reason);
}

static Reply on_headers(const Server *server, RequestState *state, const char *method,
                        const char *path)
{
    HttpRequest *http = &state->http;
    const char *length = http_header(http, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t announced = length ? strtoull(length, NULL, 10) : 0;
    Error err;

    state->table = state->api->choose_routes(http, path);
    state->route = router_find(state->table, method, path, &http->id);
    http->errors = state->table->errors;
    if (authorize(server, state, &err) < 0 ||
        (state->route && begin_file(state, http, announced, &err) < 0))
        fail(state, &err);
    else if (!state->route)
        refuse_as_unrouted(state, method, path);
    check_size(state, announced);
    if (state->status == MHD_HTTP_OK && state->route->body == BODY_JSON &&
        !is_json(http_header(http, MHD_HTTP_HEADER_CONTENT_TYPE)))
        refuse(state, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "the Content-Type must be application/json");
    reserve_body(state, announced);
    conn_await_body(state->client->conn,
                    state->status == MHD_HTTP_OK && state->route->access != ACCESS_OPEN);

    /* A client that announces a huge body, or asks first, may be waiting for just this. */
    if (state->status != MHD_HTTP_OK &&
        (announced > MAX_DROPPED_BYTES || http_header(http, MHD_HTTP_HEADER_EXPECT)))
        return send_refusal(state, path);
    return MHD_YES;
}

static Reply on_body(RequestState *state, Bytes chunk)
{
    HttpRequest *http = &state->http;
    Error err;

    state->received_bytes += chunk.size;
    check_size(state, state->received_bytes);
    reserve_body(state, state->received_bytes);
    if (state->status != MHD_HTTP_OK)
        return (state->dropped_bytes += chunk.size) > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;

    conn_extend_deadline(state->client->conn, chunk.size);
    if (!takes_file(state) && state->route->body != BODY_NONE)
        buffer_append(&http->body, chunk);
    else if (takes_file(state) &&
             (http->upload ? state->api->add_to_upload(http->upload, chunk, &err)
                           : large_body_add(&http->large_body, chunk, &err)) < 0)
        fail(state, &err);
    return MHD_YES;
}

/* A run that waits for its tools is no request's, but has yet to be answered. */
static void signal_if_drained(void *context)
{
    const Server *server = context;

    if (server->draining && server->answering == 0 && server->tool_exchanges.count == 0)
        eventfd_write(server->drained_fd, 1);
}

static void stop_answering(Server *server, RequestState *state)
{
    if (state->answering && --server->answering == 0)
        signal_if_drained(server);
    state->answering = false;
}

static Reply on_whole_request(Server *server, RequestState *state, const char *path)
{
    Conn *conn = state->client->conn;

    if (state->status != MHD_HTTP_OK)
        return send_refusal(state, path);

    /* Counted before the look at the flag, so that a drain either sees it or is seen by it. */
    state->answering = true;
    server->answering++;
    state->http.draining = server->draining;
    state->http.path = path;

    /* Look-ups go on during a drain, but one after another they must not make it last. */
    if (state->http.draining && strcmp(state->route->method, "GET") == 0)
        stop_answering(server, state);

    /* The time that a run takes is not the client's to answer for. */
    conn_pause_deadline(conn);
    await_turn_to_parse(state);

    Reply reply = state->status == MHD_HTTP_OK ? state->route->handle(&state->http)
                                               : send_refusal(state, path);
    body_claim_end_parsing(&state->claim);
    conn_begin_reply(conn);
    return reply;
}

static Reply on_request(void *context, struct MHD_Connection *connection, const char *path,
                        const char *method, const char *version, const char *data,
                        size_t *data_size, void **slot)
{
    Server *server = context;
    RequestState *state = *slot;

    (void)version;
    if (!state) {
        state = *slot = alloc_zeroed(sizeof(*state));
        state->status = MHD_HTTP_OK;
        state->api = server->config->api;
        state->client = client_of(connection);
        state->http = (HttpRequest){
            .connection = connection,
            .runner = server->config->task_manager->runner,
            .sessions = server->config->sessions,
            .task_manager = server->config->task_manager,
            .calls = &server->calls,
            .tool_exchanges = &server->tool_exchanges,
            .config = server->config->task_manager->config,
            .metrics = server->config->metrics,
            .jwt_keys = server->config->jwt_keys,
            .tenant = state->http.caller.tenant,
            .claim = &state->claim,
            .large_body.store = runner_store(server->config->task_manager->runner),
            .large_body.all_bytes = &server->large_body_bytes,
        };
        state->claim = (BodyClaim){ &server->bodies, .tenant = state->http.tenant };
        return on_headers(server, state, strcmp(method, "HEAD") == 0 ? "GET" : method, path);
    }
    if (*data_size == 0)
        return on_whole_request(server, state, path);

    Bytes chunk = { data, *data_size };
    *data_size = 0;
    return on_body(state, chunk);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode how)
{
    Server *server = context;
    RequestState *state = TAKE_PTR(*slot);
    const Client *client = client_of(connection);

    if (client)
        conn_await_request(client->conn);
    if (!state)
        return;

    if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK && *state->http.new_session_id.text)
        sessions_delete(
            &(SessionRef){ state->http.sessions, state->http.tenant, state->http.new_session_id },
            &(Error){ 0 });
    body_claim_release(&state->claim);
    stop_answering(server, state);
    strlist_free(&state->http.arguments);
    json_decref(state->http.jwt_claims);
    buffer_free(&state->http.body);
    large_body_free(&state->http.large_body);
    state->api->free_upload(state->http.upload);
    free(state);
    server->config->on_request_end(server->config->context);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    Client *client = TAKE_PTR(*slot);

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

        client = *slot = alloc_zeroed(sizeof(*client));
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

int server_check_certificate(const char *certificate, const char *private_key, Error *err)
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
    uint64_t max_conns = config->task_manager->config->connections;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, listener_fd, NULL },
        { MHD_OPTION_CONNECTION_LIMIT, (intptr_t)(max_conns + CLOSING_CONNECTIONS), NULL },
        { MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL },
        { MHD_OPTION_CONNECTION_TIMEOUT, 0, NULL }, /* conn_deadlines.c keeps the time */
        { MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server },
        { MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, server },
        { MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_encoded, NULL },
        { config->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
          (void *)config->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)config->private_key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };

    if (conn_deadlines_new(config->client_timeout_ms, max_conns, &server->deadlines, err) < 0)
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
    server->tool_exchanges =
        (ToolExchanges){ config->task_manager->runner, signal_if_drained, .context = server };
    if (tool_exchanges_init(&server->tool_exchanges, config->task_manager->config->tool_runs, err) <
            0 ||
        start_daemon(server, *listener_fd, err) < 0) {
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
    sessions_drain(server->config->sessions);
    conn_deadlines_drain(server->deadlines);
    tool_exchanges_drain(&server->tool_exchanges);
    signal_if_drained(server);
    return server->drained_fd;
}

void server_free(Server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    tool_exchanges_destroy(&server->tool_exchanges);
    conn_deadlines_free(server->deadlines);
    fd_close(&server->drained_fd);
    free(server);
}
