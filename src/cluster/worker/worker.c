#include "cluster/worker/worker.h"

#include <stdatomic.h>
#include <string.h>

#include "backend/local/isolation_setup.h"
#include "backend/local/local.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/spool.h"
#include "cluster/worker/job_threads.h"
#include "store/files.h"

enum {
    HOUSEKEEPING_MS = 500,
    ELECTION_MS = 10000, /* for which a NATS cluster may have no work queue */
    SURVEY_MS = 60000,   /* packages may be installed in an environment that Cloche did not build */
};

struct Worker {
    Crew crew;
    Store *store; /* holds no records: it clears up the files and cgroups that a crash leaves */
    atomic_uint ticks;
    atomic_bool has_told_of_mismatch;

    /* The housekeeper's own. */
    char *environments_stamp;
    uint64_t next_survey_ms;
    StrList problems;

    pthread_mutex_t mutex;
    Card card;
    Buffer offers;
};

/* With the lock held, so that cards arrive in the order of their making. */
static void send_card(Worker *worker, bool with_offers)
{
    CrewLoad load = crew_load(&worker->crew);
    AUTO(buffer_free) Buffer message = { 0 };

    worker->card.busy = load.busy;
    worker->card.sessions = load.sessions;
    worker->card.orders = load.orders;
    worker->card.cache_bytes = cache_bytes(worker->crew.workshop.cache);
    card_write(&worker->card, with_offers ? buffer_bytes(&worker->offers) : bytes_of(""), &message);
    if (*worker->card.stamp.text)
        broker_send(worker->crew.broker, CARD_SUBJECT, NULL, buffer_bytes(&message));
}

static void on_tick(void *context, bool is_outage)
{
    Worker *worker = context;

    if (is_outage)
        return;
    crew_report_progress(&worker->crew);
    if (worker->ticks++ % 2)
        return;

    LOCK_GUARD(&worker->mutex);
    send_card(worker, false);
}

static void on_roll_call(void *context, const Mail *mail)
{
    Worker *worker = context;

    if (!bytes_equal(mail->body, PROTOCOL) && !atomic_exchange(&worker->has_told_of_mismatch, true))
        broker_notice(
            worker->crew.broker,
            "a service with protocol %.*s can't use this worker, which has protocol " PROTOCOL,
            (int)bytes_head(mail->body, 16).size, mail->body.data);

    LOCK_GUARD(&worker->mutex);
    send_card(worker, true);
}

static void set_state(Worker *worker, WorkerState state, const char *problem)
{
    LOCK_GUARD(&worker->mutex);
    Card *card = &worker->card;

    if (state == card->state && strcmp(problem, card->problem) == 0)
        return;
    if (*problem)
        broker_notice(worker->crew.broker, "taking no orders: %s", problem);
    card->state = state;
    snprintf(card->problem, sizeof(card->problem), "%s", problem);
    crew_set_hiring(&worker->crew, state == WORKER_READY);
    send_card(worker, false);
}

static void tell_problems(Worker *worker, StrList *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        if (!strlist_has(&worker->problems, problems->items[i]))
            broker_notice(worker->crew.broker, "not on offer: %s", problems->items[i]);
    strlist_free(&worker->problems);
    worker->problems = *problems;
}

/* A trade is set up before it is offered, or the first orders would go nowhere. */
static int survey(Worker *worker, Error *err)
{
    StrList problems = { 0 };
    AUTO(offers_free) Offers offers = offers_survey(worker->crew.workshop.config, &problems);
    AUTO(wire_free) Wire wire = { 0 };

    tell_problems(worker, &problems);
    carry_offers(&wire, &offers);
    intake_set_trades(worker->crew.intake, worker->card.isolation, &offers);

    int status = intake_mend(worker->crew.intake, err);
    Sha256 stamp = sha256_of(buffer_bytes(&wire.bytes));
    LOCK_GUARD(&worker->mutex);
    if (strcmp(stamp.text, worker->card.stamp.text) != 0) {
        worker->card.stamp = stamp;
        worker->offers.size = 0;
        buffer_append(&worker->offers, buffer_bytes(&wire.bytes));
        send_card(worker, true);
    }
    return status;
}

static int keep_house(Worker *worker, Error *err)
{
    const Workshop *workshop = &worker->crew.workshop;
    AUTO_FREE char *before = worker->environments_stamp;

    worker->environments_stamp = offers_stamp(workshop->config);
    cache_expire(workshop->cache);
    if (store_check(worker->store, err) < 0 ||
        workshop->backend->check(workshop->backend, err) < 0) {
        worker->next_survey_ms = 0;
        return error_return(err);
    }
    if (before && strcmp(before, worker->environments_stamp) == 0 &&
        clock_now_ms() < worker->next_survey_ms)
        return intake_mend(worker->crew.intake, err);
    worker->next_survey_ms = clock_now_ms() + SURVEY_MS;
    return survey(worker, err);
}

static int open_workshop(Worker *worker, RunConfig *config, Error *err)
{
    Workshop *workshop = &worker->crew.workshop;

    workshop->config = config;
    if (request_check_hosts("allow-host", &config->allowed_hosts, &config->allowed_hosts, err) <
            0 ||
        isolation_settle(config, err) < 0 ||
        store_open(config->state, config->install_folder, &config->store, &worker->store, err) < 0)
        return error_return(err);
    spool_start(config->state, config->service_bytes / 2);
    workshop->sink = store_sink(worker->store);
    workshop->cache = cache_new(&workshop->sink, config->state, config->cache_bytes);
    return backend_new_local(config,
                             &(BackendHost){ .journal_fd = store_cgroup_journal(worker->store) },
                             &workshop->backend, err);
}

static int start(Worker *worker, RunConfig *config, Error *err)
{
    Crew *crew = &worker->crew;
    Card *card = &worker->card;

    if (crew_init(crew, err) < 0 || open_workshop(worker, config, err) < 0)
        return error_return(err);

    *card = (Card){ id_new(), .version = CLOCHE_VERSION, .protocol = PROTOCOL,
                    .slots = config->workers, .max_sessions = config->sessions };
    gethostname(card->host, sizeof(card->host) - 1);
    snprintf(card->isolation, sizeof(card->isolation), "%s",
             isolation_name(config->runtime_dir.mode));
    crew_set_hiring(crew, true);
    if (broker_connect(config, "cloche worker", &crew->broker, err) < 0 ||
        hub_new(crew->broker, &card->id, on_tick, worker, &crew->hub, err) < 0 ||
        intake_new(crew->broker, &card->id, crew_hooks(crew), &crew->intake, err) < 0 ||
        broker_listen(crew->broker, ROLL_CALL_SUBJECT, on_roll_call, worker, err) < 0 ||
        keep_house(worker, err) < 0)
        return error_return(err);
    broker_flush(crew->broker);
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
    Crew *crew = &worker->crew;

    if (crew->broker)
        set_state(worker, WORKER_GONE, "");
    broker_close(crew->broker);
    crew_destroy(crew);
    hub_free(crew->hub);
    intake_free(crew->intake);
    broker_free(crew->broker);
    cache_free(crew->workshop.cache);
    if (crew->workshop.backend)
        crew->workshop.backend->free(crew->workshop.backend);
    store_close(worker->store);
    free(worker->environments_stamp);
    strlist_free(&worker->problems);
    buffer_free(&worker->offers);
    free(worker);
}

Card worker_card(Worker *worker)
{
    LOCK_GUARD(&worker->mutex);

    return worker->card;
}

int worker_serve(Worker *worker, int stop_fd, Error *err)
{
    uint64_t well_ms = clock_now_ms();

    while (cancel_wait(CANCEL_NEVER, stop_fd, HOUSEKEEPING_MS) == -ERROR_TIMEOUT) {
        if (broker_has_refused(worker->crew.broker)) {
            crew_abandon(&worker->crew);
            return error_set(err, ERROR_BROKER,
                             "the broker no longer accepts this worker's credentials");
        }

        int status = keep_house(worker, err);
        if (status == 0)
            well_ms = clock_now_ms();
        if (status != -ERROR_BROKER || clock_now_ms() - well_ms > ELECTION_MS)
            set_state(worker, status < 0 ? WORKER_BROKEN : WORKER_READY,
                      status < 0 ? err->message : "");
    }
    return 0;
}

void worker_drain(Worker *worker, int stop_fd)
{
    if (!worker->crew.broker)
        return;
    set_state(worker, WORKER_DRAINING, "");
    crew_drain(&worker->crew);
    if (cancel_wait(&(Cancel){ stop_fd, -1 }, worker->crew.idle_fd, -1) == 0)
        return;
    crew_abandon(&worker->crew);
    cancel_wait(CANCEL_NEVER, worker->crew.idle_fd, -1);
}
