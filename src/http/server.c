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
    Doorman *doorman;
    McpCalls calls;
    atomic_bool draining;
    atomic_size_t answering;
    BodyBudget bodies;
    int drained_fd;
};

/* What lasts as long as a connection. */
typedef struct Client {
    Guest *guest;
    Peer peer;
} Client;

typedef struct Intake {
    Exchange exchange;
    const Api *api;
    const RouteTable *table;
    const Route *route;
    unsigned status; /* anything but 200 is a refusal, and `refusal` its reason */
    Error refusal;
    uint64_t received_bytes;
    uint64_t dropped_bytes;
    BodyClaim claim;
    bool answering;
} Intake;

static void refuse(Intake *intake, unsigned status, const char *reason)
{
    if (intake->status == MHD_HTTP_OK) {
        intake->status = status;
        error_format(&intake->refusal, ERROR_INVALID, 0, "%s", reason);
    }
    buffer_free(&intake->exchange.body);
    intake->api->free_upload(TAKE_PTR(intake->exchange.upload));
}

static Client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static Guest *guest_of(struct MHD_Connection *connection)
{
    const Client *client = client_of(connection);

    return client ? client->guest : NULL;
}

/* An upload knows its own limits. What is around the file in a form must have one too. */
static void check_size(Intake *intake, uint64_t bytes)
{
    if (intake->exchange.upload ? bytes > MAX_UPLOAD_BYTES + MIB(1) : bytes > MAX_REQUEST_BYTES)
        refuse(intake, MHD_HTTP_CONTENT_TOO_LARGE,
               intake->exchange.upload ? "the file is over the limit of 1 GiB"
                                       : "the request's body is over the limit of 64 MiB");
}

static void refuse_as_busy(Intake *intake)
{
    refuse(intake, intake->api->busy_status(intake->route),
           "too many large requests are waiting; try again shortly");
}

static void make_room(Intake *intake, uint64_t bytes)
{
    if (intake->status == MHD_HTTP_OK && !intake->exchange.upload &&
        intake->route->body != BODY_NONE && !body_claim_receive(&intake->claim, bytes))
        refuse_as_busy(intake);
}

static void await_turn_to_parse(Intake *intake)
{
    Bytes body = buffer_bytes(&intake->exchange.body);
    Bytes json = intake->route->body == BODY_BYTES
                     ? bytes_of("")
                     : bytes_skip(body, intake->route->body == BODY_FRAMED_JSON ? FRAME_BYTES : 0);

    if (!body_claim_begin_parsing(&intake->claim, body.size, json_count_values(json)))
        refuse_as_busy(intake);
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

    AUTO_FREE char *methods = router_methods(intake->table, path);
    struct MHD_Response *response = exchange_json_response(
        intake->table->word_refusal(intake->status, intake->refusal.message));
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, methods);
    return exchange_send(&intake->exchange, intake->status, response, "application/json");
}

/* What is not a route needs a key too, so that a stranger learns nothing of which are. */
static unsigned let_in(const Server *server, Intake *intake, const char *method, const char *path)
{
    Exchange *exchange = &intake->exchange;
    Credentials credentials = {
        exchange_header(exchange, MHD_HTTP_HEADER_HOST),
        exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN),
        exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION),
        exchange_header(exchange, "X-API-Key"),
        &client_of(exchange->connection)->peer,
    };
    intake->table = intake->api->choose_routes(exchange, path);
    exchange->word_refusal = intake->table->word_refusal;

    unsigned found =
        router_find(intake->table, method, path, &intake->route, &exchange->id, &intake->refusal);
    Access access = intake->route ? intake->route->access : ACCESS_KEY;
    const Guard *guard = &server->config->guard;
    Error denial;
    unsigned allowed =
        access == ACCESS_TOKEN || access == ACCESS_SANDBOX_ID
            ? intake->api->check_sandbox_access(exchange, guard, access, &credentials, &denial)
            : access_check(runner_store(exchange->runner), guard, access, &credentials,
                           &exchange->caller, &denial);

    if (allowed != MHD_HTTP_OK)
        intake->refusal = denial;
    return allowed == MHD_HTTP_OK ? found : allowed;
}

static Reply on_headers(const Server *server, Intake *intake, const char *method, const char *path)
{
    Exchange *exchange = &intake->exchange;
    const char *length = exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t announced = length ? strtoull(length, NULL, 10) : 0;

    intake->status = let_in(server, intake, method, path);
    if (intake->status == MHD_HTTP_OK && intake->route->body == BODY_FILE)
        intake->status = intake->api->begin_upload(exchange, announced, &intake->refusal);
    check_size(intake, announced);
    if (intake->status == MHD_HTTP_OK && intake->route->body == BODY_JSON &&
        !is_json(exchange_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE)))
        refuse(intake, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
               "the Content-Type must be application/json");
    make_room(intake, announced);
    guest_await_body(guest_of(exchange->connection),
                     intake->status == MHD_HTTP_OK && intake->route->access != ACCESS_OPEN);

    /* A client that announces a huge body, or asks first, may be waiting for just this. */
    if (intake->status != MHD_HTTP_OK &&
        (announced > MAX_DROPPED_BYTES || exchange_header(exchange, MHD_HTTP_HEADER_EXPECT)))
        return send_refusal(intake, path);
    return MHD_YES;
}

static Reply on_body(Intake *intake, Bytes chunk)
{
    Exchange *exchange = &intake->exchange;

    intake->received_bytes += chunk.size;
    check_size(intake, intake->received_bytes);
    make_room(intake, intake->received_bytes);
    if (intake->status != MHD_HTTP_OK)
        return (intake->dropped_bytes += chunk.size) > MAX_DROPPED_BYTES ? MHD_NO : MHD_YES;

    guest_credit(guest_of(exchange->connection), chunk.size);
    if (exchange->upload) {
        intake->status = intake->api->add_to_upload(exchange->upload, chunk, &intake->refusal);
        if (intake->status != MHD_HTTP_OK)
            intake->api->free_upload(TAKE_PTR(exchange->upload));
        return MHD_YES;
    }
    if (intake->route->body != BODY_NONE)
        buffer_append(&exchange->body, chunk);
    return MHD_YES;
}

static void stop_answering(Server *server, Intake *intake)
{
    if (intake->answering && --server->answering == 0 && server->draining)
        eventfd_write(server->drained_fd, 1);
    intake->answering = false;
}

static Reply on_whole_request(Server *server, Intake *intake, const char *path)
{
    Guest *guest = guest_of(intake->exchange.connection);

    if (intake->status != MHD_HTTP_OK)
        return send_refusal(intake, path);

    /* Counted before the look at the flag, so that a drain either sees it or is seen by it. */
    intake->answering = true;
    server->answering++;
    intake->exchange.draining = server->draining;
    intake->exchange.path = path;

    /* Look-ups go on during a drain, but one after another they must not make it last. */
    if (intake->exchange.draining && strcmp(intake->route->method, "GET") == 0)
        stop_answering(server, intake);

    /* The time that a run takes is not the client's to answer for. */
    guest_excuse(guest);
    await_turn_to_parse(intake);

    Reply reply = intake->status == MHD_HTTP_OK ? intake->route->handle(&intake->exchange)
                                                : send_refusal(intake, path);
    body_claim_end_parsing(&intake->claim);
    guest_begin_reply(guest);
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
        intake->api = server->config->api;
        intake->exchange = (Exchange){
            .connection = connection,
            .runner = server->config->desk->runner,
            .sessions = server->config->sessions,
            .desk = server->config->desk,
            .calls = &server->calls,
            .boxes = server->config->boxes,
            .config = server->config->desk->config,
            .metrics = server->config->metrics,
            .tenant = intake->exchange.caller.tenant,
            .claim = &intake->claim,
        };
        intake->claim = (BodyClaim){ &server->bodies, .tenant = intake->exchange.tenant };
        return on_headers(server, intake, method, path);
    }
    if (*data_size == 0)
        return on_whole_request(server, intake, path);

    Bytes chunk = { data, *data_size };
    *data_size = 0;
    return on_body(intake, chunk);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    Server *server = context;
    Intake *intake = TAKE_PTR(*state);

    guest_await_request(guest_of(connection));
    if (!intake)
        return;

    if (how != MHD_REQUEST_TERMINATED_COMPLETED_OK && *intake->exchange.new_session_id.text)
        sessions_delete(intake->exchange.sessions, intake->exchange.tenant,
                        &intake->exchange.new_session_id, &(Error){ 0 });
    body_claim_release(&intake->claim);
    stop_answering(server, intake);
    buffer_free(&intake->exchange.body);
    intake->api->free_upload(intake->exchange.upload);
    free(intake);
    server->config->on_request_end(server->config->context);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    Client *client = TAKE_PTR(*state);

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

        client = *state = alloc_zeroed(sizeof(*client));
        *client = (Client){ doorman_greet(((Server *)context)->doorman, fd), { .socket_fd = fd } };
    } else if (client) {
        guest_leave(client->guest);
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
    uint64_t room = config->desk->config->connections;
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

    if (doorman_new(config->client_timeout_ms, room, &server->doorman, err) < 0)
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
    body_budget_init(&server->bodies, config->desk->config->service_bytes / 4, count_tenants,
                     config->desk->runner);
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
    doorman_hurry(server->doorman);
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
    doorman_free(server->doorman);
    fd_close(&server->drained_fd);
    free(server);
}
