#include "cluster/transport/job_queue.h"

#include <string.h>

#include "base/alloc.h"

#define STREAM "CLOCHE_ORDERS_" PROTOCOL

/* Then CLASS.SERVICE.ID. */
#define JOB_PREFIX "cloche.orders." PROTOCOL "."

enum {
    WORD_JOB_CLASS = 3,
    WORD_SERVICE,
    WORD_ID,
};

#define MS_NS INT64_C(1000000)
#define REDELIVERY_NS (3000 * MS_NS)
#define HOUR_NS (3600000 * MS_NS)

/* An environment's name may hold what a subject can't. */
JobClass job_class_of(const char *isolation, bool is_session, const char *environment,
                      const char *mount_set)
{
    AUTO_FREE char *needs = alloc_printf("%s/%s", environment, mount_set);
    JobClass job_class;

    snprintf(job_class.name, sizeof(job_class.name), "%s-%s-%.16s", is_session ? "session" : "run",
             isolation, sha256_of(bytes_of(needs)).text);
    return job_class;
}

bool job_class_is_of_sessions(const JobClass *job_class)
{
    return bytes_starts_with(bytes_of(job_class->name), "session");
}

/* It is in memory, since a service places its jobs again. An operator may make it instead. */
static natsStatus add_stream(Broker *broker, jsErrCode *code)
{
    const char *subjects[] = { JOB_PREFIX ">" };
    jsStreamConfig config;

    jsStreamConfig_Init(&config);
    config.Name = STREAM;
    config.Subjects = subjects;
    config.SubjectsLen = 1;
    config.Retention = js_WorkQueuePolicy;
    config.Storage = js_MemoryStorage;
    config.MaxAge = HOUR_NS;

    natsStatus status = js_AddStream(NULL, broker->jetstream, &config, NULL, code);
    return *code == JSStreamNameExistErr ? NATS_OK : status;
}

static natsStatus add_consumer(Broker *broker, const JobClass *job_class, jsErrCode *code)
{
    AUTO_FREE char *filter = alloc_printf(JOB_PREFIX "%s.>", job_class->name);
    jsConsumerConfig config;

    jsConsumerConfig_Init(&config);
    config.Durable = job_class->name;
    config.FilterSubject = filter;
    config.DeliverPolicy = js_DeliverAll;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = REDELIVERY_NS;
    config.MaxAckPending = -1;
    config.MaxWaiting = 16384;
    config.InactiveThreshold = HOUR_NS;
    return js_AddConsumer(NULL, broker->jetstream, STREAM, &config, NULL, code);
}

int job_class_establish(Broker *broker, const JobClass *job_class, Error *err)
{
    jsErrCode code = 0;
    natsStatus status = add_stream(broker, &code);

    if (status == NATS_OK)
        status = add_consumer(broker, job_class, &code);
    if (status == NATS_OK)
        return 0;
    if (status == NATS_NO_RESPONDERS || code == JSNotEnabledErr ||
        code == JSNotEnabledForAccountErr)
        return error_set(
            err, ERROR_UNSUPPORTED,
            "the broker has no JetStream for this account; start nats-server with --jetstream");
    broker_error(status, err);
    return error_wrap(err, "set up the work queue");
}

/* libnats's own call for this blocks, and would take a thread for each job class. */
void job_class_pull(Broker *broker, const JobClass *job_class, const char *inbox,
                    unsigned timeout_ms)
{
    AUTO_FREE char *subject =
        alloc_printf("$JS.API.CONSUMER.MSG.NEXT." STREAM ".%s", job_class->name);
    AUTO_FREE char *request = alloc_printf("{\"batch\":1,\"expires\":%u000000}", timeout_ms);

    broker_send(broker, subject, inbox, bytes_of(request));
}

static char *subject_of(const Job *job)
{
    return alloc_printf(JOB_PREFIX "%s.%s.%s", job->job_class.name, job->service.text,
                        job->id.text);
}

void job_place(Broker *broker, const Job *job)
{
    AUTO_FREE char *subject = subject_of(job);
    natsMsg *message = NULL;

    if (broker_is_connected(broker) &&
        natsMsg_Create(&message, subject, NULL, NULL, 0) == NATS_OK &&
        natsMsgHeader_Set(message, "Nats-Expected-Last-Subject-Sequence", "0") == NATS_OK)
        natsConnection_PublishMsg(broker->connection, message);
    natsMsg_Destroy(message);
}

/* Should this fail, the next worker to pull it is refused, and drops it. */
void job_withdraw(Broker *broker, const Job *job)
{
    AUTO_FREE char *subject = subject_of(job);
    jsOptions options = { .Stream.Purge.Subject = subject };

    if (broker_is_connected(broker))
        js_PurgeStream(broker->jetstream, STREAM, &options, NULL);
}

bool job_parse(const char *subject, Job *ret_job)
{
    Bytes job_class = subject_word(subject, WORD_JOB_CLASS);

    snprintf(ret_job->job_class.name, sizeof(ret_job->job_class.name), "%.*s", (int)job_class.size,
             job_class.data);
    return subject_id(subject, WORD_SERVICE, &ret_job->service) &&
           subject_id(subject, WORD_ID, &ret_job->id);
}
