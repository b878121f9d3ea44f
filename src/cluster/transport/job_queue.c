#include "cluster/transport/job_queue.h"

#include <string.h>

#include "base/alloc.h"

#define STREAM "CLOCHE_ORDERS_" PROTOCOL

/* Then TRADE.SERVICE.ID. */
#define ORDER_PREFIX "cloche.orders." PROTOCOL "."

enum {
    WORD_TRADE = 3,
    WORD_SERVICE,
    WORD_ID,
};

#define MS_NS INT64_C(1000000)
#define REDELIVERY_NS (3000 * MS_NS)
#define HOUR_NS (3600000 * MS_NS)

/* An environment's name may hold what a subject can't. */
Trade trade_of(const char *isolation, bool is_session, const char *environment,
               const char *mount_set)
{
    AUTO_FREE char *needs = alloc_printf("%s/%s", environment, mount_set);
    Trade trade;

    snprintf(trade.name, sizeof(trade.name), "%s-%s-%.16s", is_session ? "session" : "run",
             isolation, sha256_of(bytes_of(needs)).text);
    return trade;
}

bool trade_is_of_sessions(const Trade *trade)
{
    return bytes_starts_with(bytes_of(trade->name), "session");
}

/* It is in memory, since a service places its orders again. An operator's own will do as well. */
static natsStatus add_stream(Broker *broker, jsErrCode *code)
{
    const char *subjects[] = { ORDER_PREFIX ">" };
    jsStreamConfig config;

    jsStreamConfig_Init(&config);
    config.Name = STREAM;
    config.Subjects = subjects;
    config.SubjectsLen = 1;
    config.Retention = js_WorkQueuePolicy;
    config.Storage = js_MemoryStorage;
    config.MaxAge = HOUR_NS;

    natsStatus status = js_AddStream(NULL, broker_jetstream(broker), &config, NULL, code);
    return *code == JSStreamNameExistErr ? NATS_OK : status;
}

static natsStatus add_consumer(Broker *broker, const Trade *trade, jsErrCode *code)
{
    AUTO_FREE char *filter = alloc_printf(ORDER_PREFIX "%s.>", trade->name);
    jsConsumerConfig config;

    jsConsumerConfig_Init(&config);
    config.Durable = trade->name;
    config.FilterSubject = filter;
    config.DeliverPolicy = js_DeliverAll;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = REDELIVERY_NS;
    config.MaxAckPending = -1;
    config.MaxWaiting = 16384;
    config.InactiveThreshold = HOUR_NS;
    return js_AddConsumer(NULL, broker_jetstream(broker), STREAM, &config, NULL, code);
}

int trade_establish(Broker *broker, const Trade *trade, Error *err)
{
    jsErrCode code = 0;
    natsStatus status = add_stream(broker, &code);

    if (status == NATS_OK)
        status = add_consumer(broker, trade, &code);
    if (status == NATS_OK)
        return 0;
    if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr ||
        code == JSNotEnabledForAccountErr)
        return error_set(
            err, ERROR_UNSUPPORTED,
            "the broker has no JetStream for this account; start nats-server with --jetstream");
    broker_blame(status, err);
    return error_wrap(err, "set up the work queue");
}

/* libnats's own call for this blocks, and would take a thread for each trade. */
void trade_pull(Broker *broker, const Trade *trade, const char *inbox, unsigned patience_ms)
{
    AUTO_FREE char *subject = alloc_printf("$JS.API.CONSUMER.MSG.NEXT." STREAM ".%s", trade->name);
    AUTO_FREE char *request = alloc_printf("{\"batch\":1,\"expires\":%u000000}", patience_ms);

    broker_send(broker, subject, inbox, bytes_of(request));
}

static char *subject_of(const Order *order)
{
    return alloc_printf(ORDER_PREFIX "%s.%s.%s", order->trade.name, order->service.text,
                        order->id.text);
}

void order_place(Broker *broker, const Order *order)
{
    AUTO_FREE char *subject = subject_of(order);
    natsMsg *message = NULL;

    if (broker_is_connected(broker) &&
        natsMsg_Create(&message, subject, NULL, NULL, 0) == NATS_OK &&
        natsMsgHeader_Set(message, "Nats-Expected-Last-Subject-Sequence", "0") == NATS_OK)
        natsConnection_PublishMsg(broker_connection(broker), message);
    natsMsg_Destroy(message);
}

/* Should this fail, the next worker to pull it is refused, and drops it. */
void order_withdraw(Broker *broker, const Order *order)
{
    AUTO_FREE char *subject = subject_of(order);
    jsOptions options = { .Stream.Purge.Subject = subject };

    if (broker_is_connected(broker))
        js_PurgeStream(broker_jetstream(broker), STREAM, &options, NULL);
}

bool order_parse(const char *subject, Order *ret_order)
{
    Bytes trade = subject_word(subject, WORD_TRADE);

    snprintf(ret_order->trade.name, sizeof(ret_order->trade.name), "%.*s", (int)trade.size,
             trade.data);
    return subject_id(subject, WORD_SERVICE, &ret_order->service) &&
           subject_id(subject, WORD_ID, &ret_order->id);
}
