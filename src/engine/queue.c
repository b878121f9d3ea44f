#include "engine/queue.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "engine/fair_share.h"

enum { STALL_MS = 500 };

/* It lasts while its tenant has a ticket. */
struct Lane {
    char *tenant;
    Share share;
    QueueLoad load;
    uint64_t slots;
    TAILQ_HEAD(, Ticket) tickets; /* those at work, and then the others in order of arrival */
    TAILQ_ENTRY(Lane) link;
};

/* It lasts as long as the queue. */
struct Post {
    char *name;
    uint64_t workers;
    uint64_t at_work;
    Post *next;
};

void queue_init(Queue *queue, uint64_t workers, uint64_t max_waiting)
{
    *queue = (Queue){ .workers = workers, .max_waiting = max_waiting };
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->someone_left, NULL);
    TAILQ_INIT(&queue->lanes);
}

void queue_destroy(Queue *queue)
{
    while (queue->posts) {
        AUTO_FREE Post *post = queue->posts;

        queue->posts = post->next;
        free(post->name);
    }
    pthread_cond_destroy(&queue->someone_left);
    pthread_mutex_destroy(&queue->mutex);
}

static Post *find_post(const Queue *queue, const char *name)
{
    Post *post = name ? queue->posts : NULL;

    while (post && strcmp(post->name, name) != 0)
        post = post->next;
    return post;
}

static Lane *find_lane(const Queue *queue, const char *tenant)
{
    Lane *lane = TAILQ_FIRST(&queue->lanes);

    while (lane && strcmp(lane->tenant, tenant) != 0)
        lane = TAILQ_NEXT(lane, link);
    return lane;
}

/* Not ahead of one with nothing at work, or tenants that come and go could keep it out for ever. */
static void insert_lane(Queue *queue, Lane *lane)
{
    Lane *last_idle = NULL;

    for (Lane *other = TAILQ_FIRST(&queue->lanes); other; other = TAILQ_NEXT(other, link))
        last_idle = other->load.at_work ? last_idle : other;
    if (last_idle)
        TAILQ_INSERT_AFTER(&queue->lanes, last_idle, lane, link);
    else
        TAILQ_INSERT_HEAD(&queue->lanes, lane, link);
}

static Lane *open_lane(Queue *queue, const Ticket *ticket)
{
    Lane *lane = find_lane(queue, ticket->tenant);

    if (lane)
        return lane;
    lane = alloc_zeroed(sizeof(*lane));
    lane->tenant = alloc_string(ticket->tenant);
    lane->share = ticket->share;
    TAILQ_INIT(&lane->tickets);
    insert_lane(queue, lane);
    queue->lane_count++;
    return lane;
}

static void close_if_empty(Queue *queue, Lane *lane)
{
    if (!TAILQ_EMPTY(&lane->tickets))
        return;
    TAILQ_REMOVE(&queue->lanes, lane, link);
    queue->lane_count--;
    free(lane->tenant);
    free(lane);
}

static bool has_room(const Lane *lane)
{
    return !lane->share.workers || lane->load.at_work < lane->share.workers;
}

static uint64_t count_user(const Lane *lane, const char *user, bool at_work)
{
    uint64_t count = 0;

    for (const Ticket *other = TAILQ_FIRST(&lane->tickets); other && (other->at_work || !at_work);
         other = TAILQ_NEXT(other, link))
        count += other->at_work == at_work && other->user && strcmp(other->user, user) == 0;
    return count;
}

static bool is_capped(const Lane *lane, const Ticket *ticket)
{
    return lane->share.user_workers && ticket->user && *ticket->user;
}

static bool user_has_room(const Lane *lane, const Ticket *ticket)
{
    return !is_capped(lane, ticket) ||
           count_user(lane, ticket->user, true) < lane->share.user_workers;
}

static bool is_of_session(const Ticket *ticket, const Id *session)
{
    return ticket->session && strcmp(ticket->session->text, session->text) == 0;
}

/* A bound that the operator has set for a tenant takes the place of the usual room for others. */
static bool leaves_room(const Queue *queue, const Lane *lane, uint64_t capacity, uint64_t used)
{
    FairShare share = { capacity, lane->share.workers ? 1 : queue->tenants, used,
                        .own = lane->slots };

    for (const Lane *other = TAILQ_FIRST(&queue->lanes); other && share.tenants > 1;
         other = TAILQ_NEXT(other, link))
        share.others_kept += other == lane ? 0 : fair_share_kept(&share, other->slots);
    return fair_share_allows(&share);
}

static bool has_slot_for(const Queue *queue, const Lane *lane)
{
    return has_room(lane) &&
           leaves_room(queue, lane, queue->workers, queue->load.at_work - queue->extras);
}

static bool may_start(const Queue *queue, const Lane *lane, const Ticket *ticket)
{
    const Post *post = ticket->bounded;

    if (post && !leaves_room(queue, lane, post->workers, post->at_work))
        return false;
    for (const Ticket *ahead = TAILQ_FIRST(&lane->tickets);
         ticket->session && ahead && ahead != ticket; ahead = TAILQ_NEXT(ahead, link))
        if (is_of_session(ahead, ticket->session))
            return false;
    return user_has_room(lane, ticket);
}

static void put_to_work(Queue *queue, Lane *lane, Ticket *ticket)
{
    ticket->at_work = ticket->has_slot = true;
    queue->last_start_ms = clock_now_ms();
    lane->slots++;
    if (ticket->bounded)
        ticket->bounded->at_work++;
    lane->load.at_work++;
    queue->load.at_work++;
    TAILQ_INSERT_HEAD(&lane->tickets, ticket, link);
    TAILQ_REMOVE(&queue->lanes, lane, link);
    TAILQ_INSERT_TAIL(&queue->lanes, lane, link);
}

/* Patient runs have no bound here, so they must not use up the room of other tenants. */
static uint64_t count_hasty(const Queue *queue)
{
    uint64_t count = 0;

    for (const Lane *lane = TAILQ_FIRST(&queue->lanes); lane; lane = TAILQ_NEXT(lane, link))
        for (const Ticket *one = TAILQ_FIRST(&lane->tickets); one; one = TAILQ_NEXT(one, link))
            count += !one->at_work && !one->may_exceed_queue;
    return count;
}

/* The line is then at most twice as long as was asked for. A capped user gets half of a part. */
static bool may_wait(const Queue *queue, const Lane *lane, const Ticket *ticket)
{
    uint64_t part = (queue->max_waiting + queue->lane_count - 1) / queue->lane_count;

    if (lane->share.waiting && lane->load.waiting >= lane->share.waiting)
        return false;
    if (is_capped(lane, ticket) && count_user(lane, ticket->user, false) >= (part + 1) / 2)
        return false;
    return ticket->may_exceed_queue || queue->load.waiting < queue->max_waiting ||
           (lane->load.waiting < part && count_hasty(queue) < 2 * queue->max_waiting);
}

static int enter(Queue *queue, Lane *lane, Ticket *ticket, Error *err)
{
    bool starts = has_slot_for(queue, lane) && may_start(queue, lane, ticket);

    if (!starts && !may_wait(queue, lane, ticket))
        return error_set(err, ERROR_BUSY, "the queue is full; try again shortly");

    AUTO_CLOSE int cancel_fd = eventfd(0, EFD_CLOEXEC);
    ticket->turn_fd = cancel_fd < 0 || starts ? -1 : eventfd(0, EFD_CLOEXEC);
    if (cancel_fd < 0 || (!starts && ticket->turn_fd < 0))
        return error_errno(err, "join the queue");

    ticket->cancel_fd = TAKE_FD(cancel_fd);
    ticket->lane = lane;
    ticket->queue = queue;
    ticket->at_work = ticket->has_slot = false;
    if (starts) {
        put_to_work(queue, lane, ticket);
    } else {
        TAILQ_INSERT_TAIL(&lane->tickets, ticket, link);
        lane->load.waiting++;
        queue->load.waiting++;
    }
    return 0;
}

static void take_out(Queue *queue, Ticket *ticket)
{
    Lane *lane = ticket->lane;

    TAILQ_REMOVE(&lane->tickets, ticket, link);
    --*(ticket->at_work ? &lane->load.at_work : &lane->load.waiting);
    --*(ticket->at_work ? &queue->load.at_work : &queue->load.waiting);
}

static Ticket *next_in(const Queue *queue, const Lane *lane)
{
    Ticket *ticket =
        lane->load.waiting && has_slot_for(queue, lane) ? TAILQ_FIRST(&lane->tickets) : NULL;

    while (ticket && (ticket->at_work || !may_start(queue, lane, ticket)))
        ticket = TAILQ_NEXT(ticket, link);
    return ticket;
}

/* The tenant that has the least at work for its weight; of equals, the one that waited longest. */
static Ticket *choose(const Queue *queue)
{
    Ticket *chosen = NULL;

    for (const Lane *lane = TAILQ_FIRST(&queue->lanes); lane; lane = TAILQ_NEXT(lane, link)) {
        if (chosen && lane->load.at_work * MAX(chosen->lane->share.weight, 1) >=
                          chosen->lane->load.at_work * MAX(lane->share.weight, 1))
            continue;

        Ticket *next = next_in(queue, lane);
        chosen = next ? next : chosen;
    }
    return chosen;
}

static void fill_places(Queue *queue)
{
    for (Ticket *next;
         queue->load.at_work - queue->extras < queue->workers && (next = choose(queue));) {
        take_out(queue, next);
        put_to_work(queue, next->lane, next);
        eventfd_write(next->turn_fd, 1);
    }
}

int queue_join(Queue *queue, Ticket *ticket, Error *err)
{
    LOCK_GUARD(&queue->mutex);
    bool has_more_room = ticket->tenants < queue->tenants;

    queue->tenants = ticket->tenants;
    if (has_more_room)
        fill_places(queue);

    Lane *lane = open_lane(queue, ticket);
    ticket->bounded = find_post(queue, ticket->post);
    int status = enter(queue, lane, ticket, err);
    close_if_empty(queue, lane);
    return status;
}

/* While runs come and go, more of them at once would only be slower. */
static void take_slots_from_long_runs(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    if (clock_now_ms() - queue->last_start_ms < STALL_MS)
        return;
    for (Lane *lane = TAILQ_FIRST(&queue->lanes); lane; lane = TAILQ_NEXT(lane, link)) {
        for (Ticket *one = TAILQ_FIRST(&lane->tickets);
             one && one->at_work && queue->extras < queue->extra_workers;
             one = TAILQ_NEXT(one, link)) {
            if (!one->may_exceed_queue || !one->has_slot)
                continue;
            one->has_slot = false;
            lane->slots--;
            queue->extras++;
        }
    }
    fill_places(queue);
}

int queue_wait(const Ticket *ticket, const Cancel *cancel)
{
    int timeout_ms = ticket->turn_fd < 0 ? 0 : ticket->queue->extra_workers ? STALL_MS / 2 : -1;
    int status;

    while ((status = cancel_wait(cancel, ticket->turn_fd, timeout_ms)) == -ERROR_TIMEOUT &&
           timeout_ms)
        take_slots_from_long_runs(ticket->queue);
    return status == -ERROR_TIMEOUT ? 0 : status;
}

void queue_leave(Queue *queue, Ticket *ticket)
{
    LOCK_GUARD(&queue->mutex);

    if (ticket->bounded && ticket->at_work)
        ticket->bounded->at_work--;
    ticket->lane->slots -= ticket->has_slot;
    queue->extras -= ticket->at_work && !ticket->has_slot;
    take_out(queue, ticket);
    close_if_empty(queue, ticket->lane);
    fd_close(&ticket->cancel_fd);
    fd_close(&ticket->turn_fd);
    pthread_cond_broadcast(&queue->someone_left);
    fill_places(queue);
}

void queue_bound_post(Queue *queue, const char *name, uint64_t workers)
{
    LOCK_GUARD(&queue->mutex);
    Post *post = find_post(queue, name);

    if (!post) {
        post = alloc_zeroed(sizeof(*post));
        *post = (Post){ alloc_string(name), .next = queue->posts };
        queue->posts = post;
    }
    post->workers = workers;
    fill_places(queue);
}

QueueLoad queue_load(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    return queue->load;
}

QueueLoad queue_load_of(Queue *queue, const char *tenant)
{
    LOCK_GUARD(&queue->mutex);
    const Lane *lane = find_lane(queue, tenant);

    return lane ? lane->load : (QueueLoad){ 0 };
}

static const Ticket *find(const Queue *queue, const char *tenant, const Id *id)
{
    const Lane *lane = find_lane(queue, tenant);
    const Ticket *ticket = lane ? TAILQ_FIRST(&lane->tickets) : NULL;

    while (ticket && strcmp(ticket->id.text, id->text) != 0)
        ticket = TAILQ_NEXT(ticket, link);
    return ticket;
}

bool queue_cancel(Queue *queue, const char *tenant, const Id *id)
{
    LOCK_GUARD(&queue->mutex);
    const Ticket *ticket = find(queue, tenant, id);

    if (!ticket)
        return false;
    eventfd_write(ticket->cancel_fd, 1);
    while (find(queue, tenant, id))
        pthread_cond_wait(&queue->someone_left, &queue->mutex);
    return true;
}

void queue_cancel_session(Queue *queue, const Id *session)
{
    LOCK_GUARD(&queue->mutex);

    for (const Lane *lane = TAILQ_FIRST(&queue->lanes); lane; lane = TAILQ_NEXT(lane, link))
        for (Ticket *ticket = TAILQ_FIRST(&lane->tickets); ticket;
             ticket = TAILQ_NEXT(ticket, link))
            if (!session || is_of_session(ticket, session))
                eventfd_write(ticket->cancel_fd, 1);
}

void queue_cancel_all(Queue *queue)
{
    queue_cancel_session(queue, NULL);
}
