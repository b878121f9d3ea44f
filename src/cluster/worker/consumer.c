#include "cluster/worker/consumer.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

/* Then ADDRESS.CLASS. A job that comes there has its own subject, and a status this one. */
#define INBOX_PREFIX "cloche.pull."

enum {
    WORD_JOB_CLASS = 3,
    PULL_MS = 1000,
    OVERDUE_MS = 1500,
};

typedef struct Puller {
    JobClass job_class;
    bool is_established;
    uint64_t pulled_ms; /* 0 unless an answer is due */
} Puller;

struct Consumer {
    Broker *broker;
    Id address;
    ConsumerHooks hooks;
    pthread_mutex_t mutex;
    Puller *pullers;
    size_t count;
};

static Puller *find_puller(const Consumer *consumer, Bytes job_class)
{
    for (size_t i = 0; i < consumer->count; i++)
        if (bytes_equal(job_class, consumer->pullers[i].job_class.name))
            return &consumer->pullers[i];
    return NULL;
}

void consumer_pull(Consumer *consumer)
{
    LOCK_GUARD(&consumer->mutex);
    Capacity capacity = consumer->hooks.capacity(consumer->hooks.context);

    for (size_t i = 0; i < consumer->count; i++) {
        Puller *puller = &consumer->pullers[i];
        if (!puller->is_established || puller->pulled_ms ||
            !(job_class_is_of_sessions(&puller->job_class) ? capacity.for_sessions
                                                           : capacity.for_runs))
            continue;

        AUTO_FREE char *inbox =
            alloc_printf(INBOX_PREFIX "%s.%s", consumer->address.text, puller->job_class.name);
        puller->pulled_ms = clock_now_ms();
        job_class_pull(consumer->broker, &puller->job_class, inbox, PULL_MS);
    }
}

static void note_answer(Consumer *consumer, Bytes job_class, const char *status)
{
    LOCK_GUARD(&consumer->mutex);
    Puller *puller = find_puller(consumer, job_class);

    if (!puller)
        return;
    puller->pulled_ms = 0;
    if (status && strcmp(status, "408") != 0)
        puller->is_established = false;
}

static void on_message(void *context, const NatsMessage *incoming)
{
    Consumer *consumer = context;
    Job job;

    if (incoming->reply && job_parse(incoming->subject, &job))
        consumer->hooks.on_job(consumer->hooks.context, &job, incoming->reply);
    else if (incoming->reply)
        broker_send(consumer->broker, incoming->reply, NULL, bytes_of(JOB_DONE));
    note_answer(consumer, subject_word(incoming->subject, WORD_JOB_CLASS), incoming->status);
    consumer_pull(consumer);
}

int consumer_new(Broker *broker, const Id *address, ConsumerHooks hooks, Consumer **ret_consumer,
                 Error *err)
{
    AUTO_FREE char *subject = alloc_printf(INBOX_PREFIX "%s.*", address->text);

    *ret_consumer = alloc_zeroed(sizeof(Consumer));
    **ret_consumer = (Consumer){ broker, *address, hooks, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return broker_listen(broker, subject, on_message, *ret_consumer, err);
}

void consumer_free(Consumer *consumer)
{
    if (consumer)
        free(consumer->pullers);
    free(consumer);
}

void consumer_set_job_classes(Consumer *consumer, const char *isolation, const EnvAdverts *adverts)
{
    LOCK_GUARD(&consumer->mutex);
    Puller *pullers = NULL;
    size_t count = 0;

    for (size_t i = 0; i < 2 * adverts->count; i++) {
        for (size_t j = 0; j <= adverts->mount_sets.count; j++) {
            Puller fresh = { .job_class = job_class_of(isolation, i % 2, adverts->items[i / 2].name,
                                                       j ? adverts->mount_sets.items[j - 1] : "") };
            const Puller *known = find_puller(consumer, bytes_of(fresh.job_class.name));
            *ARRAY_PUSH(pullers, count) = known ? *known : fresh;
        }
    }
    free(consumer->pullers);
    consumer->pullers = pullers;
    consumer->count = count;
}

/* A broker that has restarted answers a pull with silence. */
static bool needs_establishing(Consumer *consumer, const Puller *puller)
{
    LOCK_GUARD(&consumer->mutex);

    return !puller->is_established ||
           (puller->pulled_ms && clock_now_ms() - puller->pulled_ms > OVERDUE_MS);
}

int consumer_establish(Consumer *consumer, Error *err)
{
    for (size_t i = 0; i < consumer->count && broker_is_connected(consumer->broker); i++) {
        Puller *puller = &consumer->pullers[i];

        if (!needs_establishing(consumer, puller))
            continue;
        if (job_class_establish(consumer->broker, &puller->job_class, err) < 0)
            return error_return(err);

        LOCK_GUARD(&consumer->mutex);
        puller->is_established = true;
        puller->pulled_ms = 0;
    }
    consumer_pull(consumer);
    return 0;
}
