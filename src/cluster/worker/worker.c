#include "cluster/worker/worker.h"

#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/lock.h"
#include "cluster/worker/job_threads.h"
#include "store/files.h"

enum {
    MAINTENANCE_MS = 500,
    ELECTION_MS = 10000, /* for which a NATS cluster may have no work queue */
    PROBE_MS = 60000,    /* packages may be installed in an environment that Cloche did not build */
};

struct Worker {
    JobThreads threads;
    Store *store; /* holds no records: it clears up the files and cgroups that a crash leaves */
    atomic_uint ticks;
    atomic_bool has_logged_mismatch;

    /* Only the main thread uses these. */
    char *environments_stamp;
    uint64_t next_probe_ms;
    StrList problems;

    pthread_mutex_t mutex;
    Heartbeat heartbeat;
    Buffer adverts;
};

/* With the lock held, so that heartbeats arrive in the order of their making. */
static void send_heartbeat(Worker *worker, bool with_adverts)
{
    WorkerLoad load = job_threads_load(&worker->threads);
    AUTO(buffer_free) Buffer message = { 0 };

    worker->heartbeat.busy = load.busy;
    worker->heartbeat.sessions = load.sessions;
    worker->heartbeat.jobs = load.jobs;
    worker->heartbeat.cache_bytes = cache_bytes(worker->threads.shared.cache);
    heartbeat_write(&worker->heartbeat,
                    with_adverts ? buffer_bytes(&worker->adverts) : bytes_of(""), &message);
    if (*worker->heartbeat.stamp.text)
        broker_send(worker->threads.broker, HEARTBEAT_SUBJECT, NULL, buffer_bytes(&message));
}

static void on_tick(void *context, bool is_outage)
{
    Worker *worker = context;

    if (is_outage)
        return;
    job_threads_report_progress(&worker->threads);
    if (worker->ticks++ % 2)
        return;

    LOCK_GUARD(&worker->mutex);
    send_heartbeat(worker, false);
}

static void on_discovery(void *context, const NatsMessage *incoming)
{
    Worker *worker = context;

    if (!bytes_equal(incoming->body, PROTOCOL) &&
        !atomic_exchange(&worker->has_logged_mismatch, true))
        config_notice(
            worker->threads.broker->config,
            "a service with protocol %.*s can't use this worker, which has protocol " PROTOCOL,
            (int)bytes_head(incoming->body, 16).size, incoming->body.data);

    LOCK_GUARD(&worker->mutex);
    send_heartbeat(worker, true);
}

static void set_state(Worker *worker, WorkerState state, const char *problem)
{
    LOCK_GUARD(&worker->mutex);
    Heartbeat *heartbeat = &worker->heartbeat;

    if (state == heartbeat->state && strcmp(problem, heartbeat->problem) == 0)
        return;
    if (*problem)
        config_notice(worker->threads.broker->config, "taking no jobs: %s", problem);
    heartbeat->state = state;
    snprintf(heartbeat->problem, sizeof(heartbeat->problem), "%s", problem);
    job_threads_set_accepting(&worker->threads, state == WORKER_READY);
    send_heartbeat(worker, false);
}

static void log_new_problems(Worker *worker, StrList *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        if (!strlist_has(&worker->problems, problems->items[i]))
            config_notice(worker->threads.broker->config, "an environment is unavailable: %s",
                          problems->items[i]);
    strlist_free(&worker->problems);
    worker->problems = *problems;
}

/* A job class is set up before it is advertised, or the first jobs would go nowhere. */
static int probe(Worker *worker, Error *err)
{
    StrList problems = { 0 };
    AUTO(adverts_free)
    EnvAdverts adverts = adverts_probe(worker->threads.shared.config, &problems);
    AUTO(codec_free) Codec codec = { 0 };

    log_new_problems(worker, &problems);
    codec_adverts(&codec, &adverts);
    consumer_set_job_classes(worker->threads.consumer, worker->heartbeat.isolation, &adverts);

    int status = consumer_establish(worker->threads.consumer, err);
    Sha256 stamp = sha256_of(buffer_bytes(&codec.bytes));
    LOCK_GUARD(&worker->mutex);
    if (strcmp(stamp.text, worker->heartbeat.stamp.text) != 0) {
        worker->heartbeat.stamp = stamp;
        worker->adverts.size = 0;
        buffer_append(&worker->adverts, buffer_bytes(&codec.bytes));
        send_heartbeat(worker, true);
    }
    return status;
}

static int maintain(Worker *worker, Error *err)
{
    const WorkerContext *shared = &worker->threads.shared;
    AUTO_FREE char *before = worker->environments_stamp;

    worker->environments_stamp = adverts_stamp(shared->config);
    cache_expire(shared->cache);
    if (store_check(worker->store, err) < 0 || shared->backend->check(shared->backend, err) < 0) {
        worker->next_probe_ms = 0;
        return error_return(err);
    }
    if (before && strcmp(before, worker->environments_stamp) == 0 &&
        clock_now_ms() < worker->next_probe_ms)
        return consumer_establish(worker->threads.consumer, err);
    worker->next_probe_ms = clock_now_ms() + PROBE_MS;
    return probe(worker, err);
}

static int start(Worker *worker, RunConfig *config, Error *err)
{
    JobThreads *threads = &worker->threads;
    Heartbeat *heartbeat = &worker->heartbeat;

    if (job_threads_init(threads, err) < 0 ||
        worker_context_open(&threads->shared, config, &worker->store, err) < 0)
        return error_return(err);

    *heartbeat = (Heartbeat){ id_new(), .version = CLOCHE_VERSION, .protocol = PROTOCOL,
                              .slots = config->workers, .max_sessions = config->sessions };
    gethostname(heartbeat->host, sizeof(heartbeat->host) - 1);
    snprintf(heartbeat->isolation, sizeof(heartbeat->isolation), "%s",
             isolation_name(config->runtime_dir.mode));
    job_threads_set_accepting(threads, true);
    if (broker_connect(config, "cloche worker", &threads->broker, err) < 0 ||
        broker_mux_new(threads->broker, &heartbeat->id, on_tick, worker, &threads->mux, err) < 0 ||
        consumer_new(threads->broker, &heartbeat->id, job_threads_hooks(threads),
                     &threads->consumer, err) < 0 ||
        broker_listen(threads->broker, DISCOVERY_SUBJECT, on_discovery, worker, err) < 0 ||
        maintain(worker, err) < 0)
        return error_return(err);
    broker_flush(threads->broker);
    return 0;
}

int worker_new(RunConfig *config, Worker **ret_worker, Error *err)
{
    Worker *worker = alloc_zeroed(sizeof(*worker));

    pthread_mutex_init(&worker->mutex, NULL);
    if (start(worker, config, err) < 0) {
        worker_drain(worker, -1);
        worker_free(worker);
        return error_return(err);
    }
    *ret_worker = worker;
    return 0;
}

void worker_free(Worker *worker)
{
    JobThreads *threads = &worker->threads;

    if (threads->broker)
        set_state(worker, WORKER_GONE, "");
    broker_close(threads->broker);
    job_threads_destroy(threads);
    broker_mux_free(threads->mux);
    consumer_free(threads->consumer);
    broker_free(threads->broker);
    cache_free(threads->shared.cache);
    if (threads->shared.backend)
        threads->shared.backend->free(threads->shared.backend);
    store_close(worker->store);
    free(worker->environments_stamp);
    strlist_free(&worker->problems);
    buffer_free(&worker->adverts);
    free(worker);
}

Heartbeat worker_heartbeat(Worker *worker)
{
    LOCK_GUARD(&worker->mutex);

    return worker->heartbeat;
}

int worker_serve(Worker *worker, int stop_fd, Error *err)
{
    uint64_t healthy_ms = clock_now_ms();

    while (cancel_wait(CANCEL_NEVER, stop_fd, MAINTENANCE_MS) == -ERROR_TIMEOUT) {
        /* libnats stops trying once its credentials have been refused twice. */
        if (natsConnection_IsClosed(worker->threads.broker->connection)) {
            job_threads_abandon(&worker->threads);
            return error_set(err, ERROR_BROKER,
                             "the broker no longer accepts this worker's credentials");
        }

        int status = maintain(worker, err);
        if (status == 0)
            healthy_ms = clock_now_ms();
        if (status != -ERROR_BROKER || clock_now_ms() - healthy_ms > ELECTION_MS)
            set_state(worker, status < 0 ? WORKER_BROKEN : WORKER_READY,
                      status < 0 ? err->message : "");
    }
    return 0;
}

void worker_drain(Worker *worker, int stop_fd)
{
    if (!worker->threads.broker)
        return;
    set_state(worker, WORKER_DRAINING, "");
    job_threads_drain(&worker->threads);
    if (cancel_wait(&(Cancel){ stop_fd, -1 }, worker->threads.idle_fd, -1) == 0)
        return;
    job_threads_abandon(&worker->threads);
    cancel_wait(CANCEL_NEVER, worker->threads.idle_fd, -1);
}
