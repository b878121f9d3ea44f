#include "cluster/worker/job_threads.h"

#include <sys/eventfd.h>

#include "base/lock.h"

struct Hand {
    Crew *crew;
    Line *line;
    char *reply; /* of its order; NULL for a session, which no other worker could take over */
    LIST_ENTRY(Hand) link;
};

static void on_session_work(void *context, bool is_at_work)
{
    Crew *crew = context;

    pthread_mutex_lock(&crew->mutex);
    crew->load.busy += is_at_work ? 1 : UINT64_MAX;
    pthread_mutex_unlock(&crew->mutex);
    if (!is_at_work)
        intake_pull(crew->intake);
}

int crew_init(Crew *crew, Error *err)
{
    *crew = (Crew){ .workshop = { .drain_fd = eventfd(0, EFD_CLOEXEC),
                                  .on_session_work = on_session_work,
                                  .context = crew },
                    .mutex = PTHREAD_MUTEX_INITIALIZER,
                    .idle_fd = eventfd(0, EFD_CLOEXEC) };
    return crew->workshop.drain_fd < 0 || crew->idle_fd < 0 ? error_errno(err, "make a descriptor")
                                                            : 0;
}

void crew_destroy(Crew *crew)
{
    if (crew->has_last_thread)
        pthread_join(crew->last_thread, NULL);
    fd_close(&crew->workshop.drain_fd);
    fd_close(&crew->idle_fd);
}

/* The next two are called with the lock held. */

static Appetite appetite_of(const Crew *crew)
{
    const RunConfig *config = crew->workshop.config;
    bool has_room = crew->is_hiring && crew->load.busy < config->workers;

    return (Appetite){ has_room, has_room && crew->load.sessions < config->sessions };
}

static void tell_if_idle(const Crew *crew)
{
    if (!crew->threads && cancel_wait(CANCEL_NEVER, crew->workshop.drain_fd, 0) == 0)
        eventfd_write(crew->idle_fd, 1);
}

static Appetite ask_appetite(void *context)
{
    Crew *crew = context;
    LOCK_GUARD(&crew->mutex);

    return appetite_of(crew);
}

static void tell(const Crew *crew, const char *reply, const char *word)
{
    if (reply)
        broker_send(crew->broker, reply, NULL, bytes_of(word));
}

/* Each thread is joined by the next to end, so that none is still on its way out at the exit. */
static void leave(Crew *crew)
{
    pthread_mutex_lock(&crew->mutex);
    pthread_t previous = crew->last_thread;
    bool has_previous = crew->has_last_thread;

    crew->last_thread = pthread_self();
    crew->has_last_thread = true;
    crew->threads--;
    tell_if_idle(crew);
    pthread_mutex_unlock(&crew->mutex);
    if (has_previous)
        pthread_join(previous, NULL);
}

/* Whatever became of the order, it is done with: a service that still wants it places it again. */
static void *work(void *context)
{
    AUTO_FREE Hand *hand = context;
    AUTO_FREE char *reply = hand->reply;
    Crew *crew = hand->crew;
    bool had_work = shift_work(&crew->workshop, hand->line, !reply);

    pthread_mutex_lock(&crew->mutex);
    LIST_REMOVE(hand, link);
    --*(reply ? &crew->load.busy : &crew->load.sessions);
    crew->load.orders += had_work;
    pthread_mutex_unlock(&crew->mutex);

    intake_pull(crew->intake);
    tell(crew, reply, ORDER_DONE);
    line_free(hand->line);
    leave(crew);
    return NULL;
}

static bool hire(Crew *crew, const Order *order, const char *reply)
{
    bool is_session = trade_is_of_sessions(&order->trade);
    AUTO_FREE Hand *hand = alloc_zeroed(sizeof(*hand));
    LOCK_GUARD(&crew->mutex);
    Appetite appetite = appetite_of(crew);
    pthread_t thread;

    if (!(is_session ? appetite.for_sessions : appetite.for_runs) ||
        line_call(crew->hub, &order->service, &order->id, &hand->line, &(Error){ 0 }) < 0)
        return false;

    hand->crew = crew;
    hand->reply = is_session ? NULL : alloc_string(reply);
    if (pthread_create(&thread, NULL, work, hand) != 0) {
        line_free(hand->line);
        free(hand->reply);
        return false;
    }
    LIST_INSERT_HEAD(&crew->hands, hand, link);
    hand = NULL;
    ++*(is_session ? &crew->load.sessions : &crew->load.busy);
    crew->threads++;
    return true;
}

/* Each trade pulls for itself, so two orders may come for one slot. */
static void on_order(void *context, const Order *order, const char *reply)
{
    Crew *crew = context;

    if (!hire(crew, order, reply))
        tell(crew, reply, ORDER_DECLINED);
    else if (trade_is_of_sessions(&order->trade))
        tell(crew, reply, ORDER_DONE);
}

IntakeHooks crew_hooks(Crew *crew)
{
    return (IntakeHooks){ ask_appetite, on_order, crew };
}

CrewLoad crew_load(Crew *crew)
{
    LOCK_GUARD(&crew->mutex);

    return crew->load;
}

void crew_set_hiring(Crew *crew, bool is_hiring)
{
    LOCK_GUARD(&crew->mutex);

    crew->is_hiring = is_hiring;
}

void crew_report_progress(Crew *crew)
{
    LOCK_GUARD(&crew->mutex);

    for (const Hand *hand = LIST_FIRST(&crew->hands); hand; hand = LIST_NEXT(hand, link))
        tell(crew, hand->reply, ORDER_IN_PROGRESS);
}

void crew_drain(Crew *crew)
{
    LOCK_GUARD(&crew->mutex);

    crew->is_hiring = false;
    eventfd_write(crew->workshop.drain_fd, 1);
    tell_if_idle(crew);
}

void crew_abandon(Crew *crew)
{
    LOCK_GUARD(&crew->mutex);

    for (const Hand *hand = LIST_FIRST(&crew->hands); hand; hand = LIST_NEXT(hand, link))
        line_hang_up(hand->line);
}
