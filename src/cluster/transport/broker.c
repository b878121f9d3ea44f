#include "cluster/transport/broker.h"

#include <string.h>

#include "base/alloc.h"

enum {
    TIMEOUT_MS = 2000,
    RECONNECT_MS = 200,
    PING_MS = 500,
    MAX_PINGS_OUT = 5,
    SIGNED_LOGIN_TRIES = 4,
    MAX_UNREAD_BYTES = 512 << 20,
};

/* The end of a connection that Cloche has closed itself is no news. */
static void notice(const Broker *broker, const char *what, const char *detail)
{
    if (!broker->is_closed)
        config_notice(broker->config, "%s%s", what, detail);
}

int broker_error(natsStatus status, Error *err)
{
    natsStatus last;
    Bytes text = bytes_of(nats_GetLastError(&last));

    /* They begin with a place in the library's source. */
    if (last != status || !bytes_seek(&text, "): "))
        text = bytes_of(natsStatus_GetText(status));
    return error_set(err, ERROR_BROKER, "%s", text.data);
}

static void on_disconnected(natsConnection *connection, void *broker)
{
    (void)connection;
    notice(broker, "the broker is out of reach; trying again until it is back", "");
}

static void on_reconnected(natsConnection *connection, void *broker)
{
    (void)connection;
    notice(broker, "the broker is back", "");
}

static void on_closed(natsConnection *connection, void *broker)
{
    const char *reason = NULL;

    natsConnection_GetLastError(connection, &reason);
    notice(broker, "the broker has closed the connection for good: ", bytes_of(reason).data);
}

static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *broker)
{
    (void)connection;
    (void)subscription;
    notice(broker, "error from the broker: ", natsStatus_GetText(status));
}

static natsStatus set_behaviour(natsOptions *options, Broker *broker, const char *role)
{
    const natsStatus results[] = {
        natsOptions_SetName(options, role),
        natsOptions_SetSendAsap(options, true),
        natsOptions_SetTimeout(options, TIMEOUT_MS),
        natsOptions_SetWriteDeadline(options, (int64_t)MAX_PINGS_OUT * PING_MS),
        natsOptions_SetPingInterval(options, PING_MS),
        natsOptions_SetMaxPingsOut(options, MAX_PINGS_OUT),
        natsOptions_SetMaxReconnect(options, -1),
        natsOptions_SetReconnectWait(options, RECONNECT_MS),
        natsOptions_SetReconnectJitter(options, RECONNECT_MS, RECONNECT_MS),
        natsOptions_SetDisconnectedCB(options, on_disconnected, broker),
        natsOptions_SetReconnectedCB(options, on_reconnected, broker),
        natsOptions_SetClosedCB(options, on_closed, broker),
        natsOptions_SetErrorHandler(options, on_error, broker),
    };

    for (size_t i = 0; i < ARRAY_SIZE(results); i++)
        if (results[i] != NATS_OK)
            return results[i];
    return NATS_OK;
}

/* libnats takes tls:// as optional, and would talk in the clear to a server without TLS. */
static natsStatus set_security(natsOptions *options, const BrokerConfig *config)
{
    natsStatus status = NATS_OK;

    if (strcasestr(config->url, "tls://") || config->ca || config->cert)
        status = natsOptions_SetSecure(options, true);
    if (status == NATS_OK && config->ca)
        status = natsOptions_LoadCATrustedCertificates(options, config->ca);
    if (status == NATS_OK && config->cert)
        status = natsOptions_LoadCertificatesChain(options, config->cert,
                                                   config->key ? config->key : config->cert);
    if (status == NATS_OK && config->credentials)
        status = natsOptions_SetUserCredentialsFromFiles(options, config->credentials, NULL);
    return status;
}

static int check_files(const BrokerConfig *config, Error *err)
{
    const char *paths[] = { config->credentials, config->ca, config->cert, config->key };

    if (config->key && !config->cert)
        return error_set(err, ERROR_INVALID, "--nats-key needs --nats-cert");
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        if (paths[i] && access(paths[i], R_OK) < 0)
            return error_errno(err, "read %s", paths[i]);
    return 0;
}

static int split_urls(const char *text, StrList *urls, Error *err)
{
    for (Bytes rest = bytes_of(text); rest.size || !urls->count;) {
        Bytes url = bytes_trim(bytes_split(&rest, ','));

        if (!bytes_starts_with(url, "nats://") && !bytes_starts_with(url, "tls://"))
            return error_set(
                err, ERROR_INVALID,
                "--nats takes nats://HOST:PORT or tls://HOST:PORT, or several with commas between");
        strlist_adopt(urls, bytes_to_string(url));
    }
    return 0;
}

/*
 * Before 3.10, libnats leaves out a signature whose first byte is zero, which one in 256 is. Each
 * try signs a new nonce. When it reconnects, libnats tries again by itself.
 */
static natsStatus log_in(Broker *broker, natsOptions *options)
{
    int tries = broker->config->broker.credentials ? SIGNED_LOGIN_TRIES : 1;
    natsStatus status = NATS_CONNECTION_AUTH_FAILED;

    while (status == NATS_CONNECTION_AUTH_FAILED && tries--)
        status = natsConnection_Connect(&broker->connection, options);
    return status;
}

static natsStatus open_connection(Broker *broker, const StrList *urls, const char *role)
{
    natsOptions *options = NULL;
    jsOptions js_options = { .Wait = TIMEOUT_MS };
    natsStatus status = natsOptions_Create(&options);

    if (status == NATS_OK)
        status = natsOptions_SetServers(options, (const char **)urls->items, (int)urls->count);
    if (status == NATS_OK)
        status = set_behaviour(options, broker, role);
    if (status == NATS_OK)
        status = set_security(options, &broker->config->broker);
    if (status == NATS_OK)
        status = log_in(broker, options);
    if (status == NATS_OK)
        status = natsConnection_JetStream(&broker->jetstream, broker->connection, &js_options);
    natsOptions_Destroy(options);
    return status;
}

/* No message may show the password in a URL, and some of libnats's quote it. */
static int explain_connect_failure(natsStatus status, const StrList *urls, Error *err)
{
    const char *at = strrchr(urls->items[0], '@');

    broker_error(status, err);
    if (strchr(err->message, '@'))
        error_format(err, err->kind, 0, "%s", natsStatus_GetText(status));
    return error_wrap(err, "connect to the broker at %s", at ? at + 1 : urls->items[0]);
}

int broker_connect(const RunConfig *config, const char *role, Broker **ret_broker, Error *err)
{
    AUTO(strlist_free) StrList urls = { 0 };

    if (!config->broker.url)
        return error_set(err, ERROR_INVALID,
                         "say where the broker is, as in --nats nats://127.0.0.1:4222");
    if (split_urls(config->broker.url, &urls, err) < 0 || check_files(&config->broker, err) < 0)
        return error_return(err);

    Broker *broker = alloc_zeroed(sizeof(*broker));
    broker->config = config;
    broker->is_closed = true;

    natsStatus status = open_connection(broker, &urls, role);
    if (status == NATS_OK &&
        natsConnection_GetMaxPayload(broker->connection) >= (int64_t)MESSAGE_BYTES) {
        broker->is_closed = false;
        *ret_broker = broker;
        return 0;
    }
    if (status == NATS_OK)
        error_format(err, ERROR_TOO_LARGE, 0, "the broker's max_payload must be 256 KiB or more");
    else
        explain_connect_failure(status, &urls, err);
    broker_free(broker);
    return error_return(err);
}

static void deliver(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                    void *context)
{
    const Listener *listener = context;
    const char *data = natsMsg_GetData(message);
    NatsMessage incoming = { natsMsg_GetSubject(message),
                             natsMsg_GetReply(message),
                             { data ? data : "", (size_t)natsMsg_GetDataLength(message) },
                             NULL };

    (void)connection;
    (void)subscription;
    if (incoming.body.size == 0)
        natsMsgHeader_Get(message, "Status", &incoming.status);
    listener->handler(listener->context, &incoming);
    natsMsg_Destroy(message);
}

static void on_done(void *listener)
{
    sem_post(&((Listener *)listener)->done);
}

int broker_listen(Broker *broker, const char *subject, MessageHandler handler, void *context,
                  Error *err)
{
    Listener *listener = &broker->listeners[broker->listener_count];

    *listener = (Listener){ .handler = handler, .context = context };
    sem_init(&listener->done, 0, 0);

    natsStatus status = natsConnection_Subscribe(&listener->subscription, broker->connection,
                                                 subject, deliver, listener);
    if (status == NATS_OK)
        status = natsSubscription_SetOnCompleteCB(listener->subscription, on_done, listener);
    if (status != NATS_OK) {
        broker_error(status, err);
        natsSubscription_Destroy(listener->subscription);
        return error_wrap(err, "subscribe to %s", subject);
    }
    natsSubscription_SetPendingLimits(listener->subscription, -1, MAX_UNREAD_BYTES);
    broker->listener_count++;
    return 0;
}

/* While disconnected, libnats would buffer a message, which would be stale by the time it left. */
void broker_send(Broker *broker, const char *subject, const char *reply, Bytes body)
{
    if (!broker_is_connected(broker))
        return;
    if (reply)
        natsConnection_PublishRequest(broker->connection, subject, reply, body.data,
                                      (int)body.size);
    else
        natsConnection_Publish(broker->connection, subject, body.data, (int)body.size);
}

void broker_flush(Broker *broker)
{
    if (broker_is_connected(broker))
        natsConnection_FlushTimeout(broker->connection, TIMEOUT_MS);
}

bool broker_is_connected(Broker *broker)
{
    return natsConnection_Status(broker->connection) == NATS_CONN_STATUS_CONNECTED;
}

void broker_close(Broker *broker)
{
    if (!broker || atomic_exchange(&broker->is_closed, true))
        return;
    broker_flush(broker);
    natsConnection_Close(broker->connection);
    for (size_t i = 0; i < broker->listener_count; i++)
        TEMP_FAILURE_RETRY(sem_wait(&broker->listeners[i].done));
}

void broker_free(Broker *broker)
{
    if (!broker)
        return;
    broker_close(broker);
    for (size_t i = 0; i < broker->listener_count; i++)
        natsSubscription_Destroy(broker->listeners[i].subscription);
    jsCtx_Destroy(broker->jetstream);
    natsConnection_Destroy(broker->connection);

    /* Until its threads have ended, one of them may yet call us. */
    if (nats_CloseAndWait(TIMEOUT_MS) != NATS_TIMEOUT)
        free(broker);
}
