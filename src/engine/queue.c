#include "engine/queue.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "engine/fair_share.h"

enum { STALL_MS = 500 };

/* It lasts while its tenant has an entry. */
struct TenantQueue {
    char *tenant;
    TenantWeights share;
    QueueLoad load;
    uint64_t slots;
    TAILQ_HEAD(, QueueEntry)
    entries; /* at work, then parked or resuming, then in order of arrival */
    TAILQ_ENTRY(TenantQueue) link;
};

/* It lasts as long as the queue. */
struct ConcurrencyGroup {
    char *name;
    uint64_t workers;
    uint64_t at_work;
    ConcurrencyGroup *next;
};

void queue_init(Queue *queue, uint64_t workers, uint64_t max_waiting)
{
    *queue = (Queue){ .workers = workers, .max_waiting = max_waiting };
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->someone_left, NULL);
    TAILQ_INIT(&queue->subqueues);
}

void queue_destroy(Queue *queue)
{
    while (queue->groups) {
        AUTO_FREE ConcurrencyGroup *group = queue->groups;

        queue->groups = group->next;
        free(group->name);
    }
    pthread_cond_destroy(&queue->someone_left);
    pthread_mutex_destroy(&queue->mutex);
}

static ConcurrencyGroup *find_group(const Queue *queue, const char *name)
{
    ConcurrencyGroup *group = name ? queue->groups : NULL;

    while (group && strcmp(group->name, name) != 0)
        group = group->next;
    return group;
}

static TenantQueue *find_subqueue(const Queue *queue, const char *tenant)
{
    TenantQueue *subqueue = TAILQ_FIRST(&queue->subqueues);

    while (subqueue && strcmp(subqueue->tenant, tenant) != 0)
        subqueue = TAILQ_NEXT(subqueue, link);
    return subqueue;
}

/* Not ahead of one with nothing at work, or tenants that come and go could keep it out for ever. */
static void insert_subqueue(Queue *queue, TenantQueue *subqueue)
{
    TenantQueue *last_idle = NULL;

    for (TenantQueue *other = TAILQ_FIRST(&queue->subqueues); other;
         other = TAILQ_NEXT(other, link))
        last_idle = other->load.at_work ? last_idle : other;
    if (last_idle)
        TAILQ_INSERT_AFTER(&queue->subqueues, last_idle, subqueue, link);
    else
        TAILQ_INSERT_HEAD(&queue->subqueues, subqueue, link);
}

static TenantQueue *open_subqueue(Queue *queue, const QueueEntry *entry)
{
    TenantQueue *subqueue = find_subqueue(queue, entry->tenant);

    if (subqueue)
        return subqueue;
    subqueue = alloc_zeroed(sizeof(*subqueue));
    subqueue->tenant = alloc_string(entry->tenant);
    subqueue->share = entry->share;
    TAILQ_INIT(&subqueue->entries);
    insert_subqueue(queue, subqueue);
    queue->subqueue_count++;
    return subqueue;
}

static void close_if_empty(Queue *queue, TenantQueue *subqueue)
{
    if (!TAILQ_EMPTY(&subqueue->entries))
        return;
    TAILQ_REMOVE(&queue->subqueues, subqueue, link);
    queue->subqueue_count--;
    free(subqueue->tenant);
    free(subqueue);
}

static bool has_room(const TenantQueue *subqueue)
{
    return !subqueue->share.workers || subqueue->load.at_work < subqueue->share.workers;
}

static uint64_t count_user(const TenantQueue *subqueue, const char *user, bool at_work)
{
    uint64_t count = 0;

    for (const QueueEntry *other = TAILQ_FIRST(&subqueue->entries);
         other && (other->at_work || !at_work); other = TAILQ_NEXT(other, link))
        count += other->at_work == at_work && !other->is_parked && other->user &&
                 strcmp(other->user, user) == 0;
    return count;
}

static bool is_capped(const TenantQueue *subqueue, const QueueEntry *entry)
{
    return subqueue->share.user_workers && entry->user && *entry->user;
}

static bool user_has_room(const TenantQueue *subqueue, const QueueEntry *entry)
{
    return !is_capped(subqueue, entry) ||
           count_user(subqueue, entry->user, true) < subqueue->share.user_workers;
}

static bool is_of_session(const QueueEntry *entry, const Id *session)
{
    return entry->session && strcmp(entry->session->text, session->text) == 0;
}

/* A bound that the operator has set for a tenant takes the place of the default room for others. */
static bool leaves_room(const Queue *queue, const TenantQueue *subqueue, uint64_t capacity,
                        uint64_t used)
{
    FairShare share = { capacity, subqueue->share.workers ? 1 : queue->tenants, used,
                        .own = subqueue->slots };

    for (const TenantQueue *other = TAILQ_FIRST(&queue->subqueues); other && share.tenants > 1;
         other = TAILQ_NEXT(other, link))
        share.others_kept += other == subqueue ? 0 : fair_share_kept(&share, other->slots);
    return fair_share_allows(&share);
}

static bool has_slot_for(const Queue *queue, const TenantQueue *subqueue)
{
    return has_room(subqueue) &&
           leaves_room(queue, subqueue, queue->workers, queue->load.at_work - queue->extras);
}

static bool may_start(const Queue *queue, const TenantQueue *subqueue, const QueueEntry *entry)
{
    const ConcurrencyGroup *group = entry->group;

    if (group && !leaves_room(queue, subqueue, group->workers, group->at_work))
        return false;
    for (const QueueEntry *ahead = TAILQ_FIRST(&subqueue->entries);
         entry->session && ahead && ahead != entry; ahead = TAILQ_NEXT(ahead, link))
        if (is_of_session(ahead, entry->session))
            return false;
    return user_has_room(subqueue, entry);
}

static void start_entry(Queue *queue, TenantQueue *subqueue, QueueEntry *entry)
{
    entry->at_work = entry->has_slot = true;
    queue->last_start_ms = clock_now_ms();
    subqueue->slots++;
    if (entry->group)
        entry->group->at_work++;
    subqueue->load.at_work++;
    queue->load.at_work++;
    TAILQ_INSERT_HEAD(&subqueue->entries, entry, link);
    TAILQ_REMOVE(&queue->subqueues, subqueue, link);
    TAILQ_INSERT_TAIL(&queue->subqueues, subqueue, link);
}

/* The queue is then at most twice as long as was asked for. A capped user gets half of a part. */
static bool may_wait(const Queue *queue, const TenantQueue *subqueue, const QueueEntry *entry)
{
    uint64_t part = (queue->max_waiting + queue->subqueue_count - 1) / queue->subqueue_count;

    if (subqueue->share.waiting && subqueue->load.waiting >= subqueue->share.waiting)
        return false;
    if (is_capped(subqueue, entry) && count_user(subqueue, entry->user, false) >= (part + 1) / 2)
        return false;
    return entry->may_exceed_queue || queue->load.waiting < queue->max_waiting ||
           (subqueue->load.waiting < part && queue->bounded_waiting < 2 * queue->max_waiting);
}

static void count_as_waiting(Queue *queue, const QueueEntry *entry)
{
    entry->subqueue->load.waiting++;
    queue->load.waiting++;
    queue->bounded_waiting += !entry->may_exceed_queue;
}

static int enter(Queue *queue, TenantQueue *subqueue, QueueEntry *entry, Error *err)
{
    bool starts = has_slot_for(queue, subqueue) && may_start(queue, subqueue, entry);

    if (!starts && !may_wait(queue, subqueue, entry))
        return error_set(err, ERROR_BUSY, "the queue is full; try again shortly");

    AUTO_CLOSE int cancel_fd = eventfd(0, EFD_CLOEXEC);
    bool may_wait_for_turn = !starts || entry->may_park;
    entry->turn_fd = cancel_fd >= 0 && may_wait_for_turn ? eventfd(starts, EFD_CLOEXEC) : -1;
    if (cancel_fd < 0 || (may_wait_for_turn && entry->turn_fd < 0))
        return error_errno(err, "join the queue");

    entry->cancel_fd = TAKE_FD(cancel_fd);
    entry->subqueue = subqueue;
    entry->queue = queue;
    entry->at_work = entry->has_slot = false;
    if (starts) {
        start_entry(queue, subqueue, entry);
    } else {
        TAILQ_INSERT_TAIL(&subqueue->entries, entry, link);
        count_as_waiting(queue, entry);
    }
    return 0;
}

static void set_parked(QueueEntry *entry, bool is_parked)
{
    entry->is_parked = is_parked;
    entry->subqueue->load.parked += is_parked ? 1 : UINT64_MAX;
    entry->queue->load.parked += is_parked ? 1 : UINT64_MAX;
}

static void remove_entry(Queue *queue, QueueEntry *entry)
{
    TenantQueue *subqueue = entry->subqueue;

    TAILQ_REMOVE(&subqueue->entries, entry, link);
    if (entry->is_parked) {
        set_parked(entry, false);
        return;
    }
    --*(entry->at_work ? &subqueue->load.at_work : &subqueue->load.waiting);
    --*(entry->at_work ? &queue->load.at_work : &queue->load.waiting);
    queue->bounded_waiting -= !entry->at_work && !entry->may_exceed_queue;
}

static QueueEntry *next_in(const Queue *queue, const TenantQueue *subqueue)
{
    QueueEntry *entry = subqueue->load.waiting && has_slot_for(queue, subqueue)
                            ? TAILQ_FIRST(&subqueue->entries)
                            : NULL;

    while (entry && (entry->at_work || entry->is_parked || !may_start(queue, subqueue, entry)))
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

/* The tenant that has the least at work for its weight; of equals, the one that waited longest. */
static QueueEntry *choose(const Queue *queue)
{
    QueueEntry *chosen = NULL;

    for (const TenantQueue *subqueue = TAILQ_FIRST(&queue->subqueues); subqueue;
         subqueue = TAILQ_NEXT(subqueue, link)) {
        if (chosen && subqueue->load.at_work * MAX(chosen->subqueue->share.weight, 1) >=
                          chosen->subqueue->load.at_work * MAX(subqueue->share.weight, 1))
            continue;

        QueueEntry *next = next_in(queue, subqueue);
        chosen = next ? next : chosen;
    }
    return chosen;
}

static void fill_slots(Queue *queue)
{
    for (QueueEntry *next;
         queue->load.at_work - queue->extras < queue->workers && (next = choose(queue));) {
        remove_entry(queue, next);
        start_entry(queue, next->subqueue, next);
        eventfd_write(next->turn_fd, 1);
    }
}

int queue_join(Queue *queue, QueueEntry *entry, Error *err)
{
    LOCK_GUARD(&queue->mutex);
    bool has_more_room = entry->tenants < queue->tenants;

    queue->tenants = entry->tenants;
    if (has_more_room)
        fill_slots(queue);

    TenantQueue *subqueue = open_subqueue(queue, entry);
    entry->group = find_group(queue, entry->group_name);
    int status = enter(queue, subqueue, entry, err);
    close_if_empty(queue, subqueue);
    return status;
}

/* While runs come and go, more of them at once would only be slower. */
static void take_slots_from_long_runs(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    if (clock_now_ms() - queue->last_start_ms < STALL_MS)
        return;
    for (TenantQueue *subqueue = TAILQ_FIRST(&queue->subqueues); subqueue;
         subqueue = TAILQ_NEXT(subqueue, link)) {
        for (QueueEntry *one = TAILQ_FIRST(&subqueue->entries);
             one && one->at_work && queue->extras < queue->extra_workers;
             one = TAILQ_NEXT(one, link)) {
            if (!one->may_exceed_queue || !one->has_slot)
                continue;
            one->has_slot = false;
            subqueue->slots--;
            queue->extras++;
        }
    }
    fill_slots(queue);
}

int queue_wait(const QueueEntry *entry, const Cancel *cancel)
{
    int timeout_ms = entry->turn_fd < 0 ? 0 : entry->queue->extra_workers ? STALL_MS / 2 : -1;
    int status;

    while ((status = cancel_wait(cancel, entry->turn_fd, timeout_ms)) == -ERROR_TIMEOUT &&
           timeout_ms)
        take_slots_from_long_runs(entry->queue);
    return status == -ERROR_TIMEOUT ? 0 : status;
}

static void take_out(Queue *queue, QueueEntry *entry)
{
    if (entry->group && entry->at_work)
        entry->group->at_work--;
    entry->subqueue->slots -= entry->has_slot;
    queue->extras -= entry->at_work && !entry->has_slot;
    remove_entry(queue, entry);
    entry->at_work = entry->has_slot = false;
}

void queue_park(QueueEntry *entry)
{
    Queue *queue = entry->queue;
    LOCK_GUARD(&queue->mutex);

    take_out(queue, entry);
    set_parked(entry, true);
    eventfd_read(entry->turn_fd, &(eventfd_t){ 0 });

    QueueEntry *next = TAILQ_FIRST(&entry->subqueue->entries);
    while (next && (next->at_work || next->has_been_parked))
        next = TAILQ_NEXT(next, link);
    if (next)
        TAILQ_INSERT_BEFORE(next, entry, link);
    else
        TAILQ_INSERT_TAIL(&entry->subqueue->entries, entry, link);
    entry->has_been_parked = true;
    fill_slots(queue);
}

int queue_resume(QueueEntry *entry, const Cancel *cancel)
{
    pthread_mutex_lock(&entry->queue->mutex);
    set_parked(entry, false);
    count_as_waiting(entry->queue, entry);
    fill_slots(entry->queue);
    pthread_mutex_unlock(&entry->queue->mutex);
    return queue_wait(entry, cancel);
}

void queue_leave(Queue *queue, QueueEntry *entry)
{
    LOCK_GUARD(&queue->mutex);

    take_out(queue, entry);
    close_if_empty(queue, entry->subqueue);
    fd_close(&entry->cancel_fd);
    fd_close(&entry->turn_fd);
    pthread_cond_broadcast(&queue->someone_left);
    fill_slots(queue);
}

void queue_bound_group(Queue *queue, const char *name, uint64_t workers)
{
    LOCK_GUARD(&queue->mutex);
    ConcurrencyGroup *group = find_group(queue, name);

    if (!group) {
        group = alloc_zeroed(sizeof(*group));
        *group = (ConcurrencyGroup){ alloc_string(name), .next = queue->groups };
        queue->groups = group;
    }
    group->workers = workers;
    fill_slots(queue);
}

QueueLoad queue_load(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    return queue->load;
}

QueueLoad queue_load_of(Queue *queue, const char *tenant)
{
    LOCK_GUARD(&queue->mutex);
    const TenantQueue *subqueue = find_subqueue(queue, tenant);

    return subqueue ? subqueue->load : (QueueLoad){ 0 };
}

static const QueueEntry *find(const Queue *queue, const char *tenant, const Id *id)
{
    const TenantQueue *subqueue = find_subqueue(queue, tenant);
    const QueueEntry *entry = subqueue ? TAILQ_FIRST(&subqueue->entries) : NULL;

    while (entry && strcmp(entry->id.text, id->text) != 0)
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

bool queue_cancel(Queue *queue, const char *tenant, const Id *id)
{
    LOCK_GUARD(&queue->mutex);
    const QueueEntry *entry = find(queue, tenant, id);

    if (!entry)
        return false;
    eventfd_write(entry->cancel_fd, 1);
    while (find(queue, tenant, id))
        pthread_cond_wait(&queue->someone_left, &queue->mutex);
    return true;
}

void queue_cancel_session(Queue *queue, const Id *session)
{
    LOCK_GUARD(&queue->mutex);

    for (const TenantQueue *subqueue = TAILQ_FIRST(&queue->subqueues); subqueue;
         subqueue = TAILQ_NEXT(subqueue, link))
        for (QueueEntry *entry = TAILQ_FIRST(&subqueue->entries); entry;
             entry = TAILQ_NEXT(entry, link))
            if (!session || is_of_session(entry, session))
                eventfd_write(entry->cancel_fd, 1);
}

void queue_cancel_all(Queue *queue)
{
    queue_cancel_session(queue, NULL);
}
