#include "engine/queue.h"

#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "engine/fair_share.h"

enum { STALL_MS = 500 };

/* It lasts while its tenant has a queue entry. */
struct TenantQueue {
    char *tenant;
    TenantWeights share;
    QueueLoad load;
    uint64_t slots;
    TAILQ_HEAD(, QueueEntry) entries; /* those at work, and then the others in order of arrival */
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
    TAILQ_INIT(&queue->tenant_queues);
}

void queue_destroy(Queue *queue)
{
    while (queue->groups) {
        AUTO_FREE ConcurrencyGroup *post = queue->groups;

        queue->groups = post->next;
        free(post->name);
    }
    pthread_cond_destroy(&queue->someone_left);
    pthread_mutex_destroy(&queue->mutex);
}

static ConcurrencyGroup *find_group(const Queue *queue, const char *name)
{
    ConcurrencyGroup *post = name ? queue->groups : NULL;

    while (post && strcmp(post->name, name) != 0)
        post = post->next;
    return post;
}

static TenantQueue *find_tenant_queue(const Queue *queue, const char *tenant)
{
    TenantQueue *tenant_queue = TAILQ_FIRST(&queue->tenant_queues);

    while (tenant_queue && strcmp(tenant_queue->tenant, tenant) != 0)
        tenant_queue = TAILQ_NEXT(tenant_queue, link);
    return tenant_queue;
}

/* Not ahead of one with nothing at work, or tenants that come and go could keep it out for ever. */
static void insert_tenant_queue(Queue *queue, TenantQueue *tenant_queue)
{
    TenantQueue *last_idle = NULL;

    for (TenantQueue *other = TAILQ_FIRST(&queue->tenant_queues); other;
         other = TAILQ_NEXT(other, link))
        last_idle = other->load.at_work ? last_idle : other;
    if (last_idle)
        TAILQ_INSERT_AFTER(&queue->tenant_queues, last_idle, tenant_queue, link);
    else
        TAILQ_INSERT_HEAD(&queue->tenant_queues, tenant_queue, link);
}

static TenantQueue *open_tenant_queue(Queue *queue, const QueueEntry *queue_entry)
{
    TenantQueue *tenant_queue = find_tenant_queue(queue, queue_entry->tenant);

    if (tenant_queue)
        return tenant_queue;
    tenant_queue = alloc_zeroed(sizeof(*tenant_queue));
    tenant_queue->tenant = alloc_string(queue_entry->tenant);
    tenant_queue->share = queue_entry->share;
    TAILQ_INIT(&tenant_queue->entries);
    insert_tenant_queue(queue, tenant_queue);
    queue->tenant_queue_count++;
    return tenant_queue;
}

static void close_if_empty(Queue *queue, TenantQueue *tenant_queue)
{
    if (!TAILQ_EMPTY(&tenant_queue->entries))
        return;
    TAILQ_REMOVE(&queue->tenant_queues, tenant_queue, link);
    queue->tenant_queue_count--;
    free(tenant_queue->tenant);
    free(tenant_queue);
}

static bool has_room(const TenantQueue *tenant_queue)
{
    return !tenant_queue->share.workers || tenant_queue->load.at_work < tenant_queue->share.workers;
}

static uint64_t count_user(const TenantQueue *tenant_queue, const char *user, bool at_work)
{
    uint64_t count = 0;

    for (const QueueEntry *other = TAILQ_FIRST(&tenant_queue->entries);
         other && (other->at_work || !at_work); other = TAILQ_NEXT(other, link))
        count += other->at_work == at_work && other->user && strcmp(other->user, user) == 0;
    return count;
}

static bool is_capped(const TenantQueue *tenant_queue, const QueueEntry *queue_entry)
{
    return tenant_queue->share.user_workers && queue_entry->user && *queue_entry->user;
}

static bool user_has_room(const TenantQueue *tenant_queue, const QueueEntry *queue_entry)
{
    return !is_capped(tenant_queue, queue_entry) ||
           count_user(tenant_queue, queue_entry->user, true) < tenant_queue->share.user_workers;
}

static bool is_of_session(const QueueEntry *queue_entry, const Id *session)
{
    return queue_entry->session && strcmp(queue_entry->session->text, session->text) == 0;
}

/* A bound that the operator has set for a tenant takes the place of the usual room for others. */
static bool leaves_room(const Queue *queue, const TenantQueue *tenant_queue, uint64_t capacity,
                        uint64_t used)
{
    FairShare share = { capacity, tenant_queue->share.workers ? 1 : queue->tenants, used,
                        .own = tenant_queue->slots };

    for (const TenantQueue *other = TAILQ_FIRST(&queue->tenant_queues); other && share.tenants > 1;
         other = TAILQ_NEXT(other, link))
        share.others_kept += other == tenant_queue ? 0 : fair_share_kept(&share, other->slots);
    return fair_share_allows(&share);
}

static bool has_slot_for(const Queue *queue, const TenantQueue *tenant_queue)
{
    return has_room(tenant_queue) &&
           leaves_room(queue, tenant_queue, queue->workers, queue->load.at_work - queue->extras);
}

static bool may_start(const Queue *queue, const TenantQueue *tenant_queue,
                      const QueueEntry *queue_entry)
{
    const ConcurrencyGroup *post = queue_entry->bounded;

    if (post && !leaves_room(queue, tenant_queue, post->workers, post->at_work))
        return false;
    for (const QueueEntry *ahead = TAILQ_FIRST(&tenant_queue->entries);
         queue_entry->session && ahead && ahead != queue_entry; ahead = TAILQ_NEXT(ahead, link))
        if (is_of_session(ahead, queue_entry->session))
            return false;
    return user_has_room(tenant_queue, queue_entry);
}

static void put_to_work(Queue *queue, TenantQueue *tenant_queue, QueueEntry *queue_entry)
{
    queue_entry->at_work = queue_entry->has_slot = true;
    queue->last_start_ms = clock_now_ms();
    tenant_queue->slots++;
    if (queue_entry->bounded)
        queue_entry->bounded->at_work++;
    tenant_queue->load.at_work++;
    queue->load.at_work++;
    TAILQ_INSERT_HEAD(&tenant_queue->entries, queue_entry, link);
    TAILQ_REMOVE(&queue->tenant_queues, tenant_queue, link);
    TAILQ_INSERT_TAIL(&queue->tenant_queues, tenant_queue, link);
}

/* Patient runs have no bound here, so they must not use up the room of other tenants. */
static uint64_t count_hasty(const Queue *queue)
{
    uint64_t count = 0;

    for (const TenantQueue *tenant_queue = TAILQ_FIRST(&queue->tenant_queues); tenant_queue;
         tenant_queue = TAILQ_NEXT(tenant_queue, link))
        for (const QueueEntry *one = TAILQ_FIRST(&tenant_queue->entries); one;
             one = TAILQ_NEXT(one, link))
            count += !one->at_work && !one->may_exceed_queue;
    return count;
}

/* The line is then at most twice as long as was asked for. A capped user gets half of a part. */
static bool may_wait(const Queue *queue, const TenantQueue *tenant_queue,
                     const QueueEntry *queue_entry)
{
    uint64_t part =
        (queue->max_waiting + queue->tenant_queue_count - 1) / queue->tenant_queue_count;

    if (tenant_queue->share.waiting && tenant_queue->load.waiting >= tenant_queue->share.waiting)
        return false;
    if (is_capped(tenant_queue, queue_entry) &&
        count_user(tenant_queue, queue_entry->user, false) >= (part + 1) / 2)
        return false;
    return queue_entry->may_exceed_queue || queue->load.waiting < queue->max_waiting ||
           (tenant_queue->load.waiting < part && count_hasty(queue) < 2 * queue->max_waiting);
}

static int enter(Queue *queue, TenantQueue *tenant_queue, QueueEntry *queue_entry, Error *err)
{
    bool starts = has_slot_for(queue, tenant_queue) && may_start(queue, tenant_queue, queue_entry);

    if (!starts && !may_wait(queue, tenant_queue, queue_entry))
        return error_set(err, ERROR_BUSY, "the queue is full; try again shortly");

    AUTO_CLOSE int cancel_fd = eventfd(0, EFD_CLOEXEC);
    queue_entry->turn_fd = cancel_fd < 0 || starts ? -1 : eventfd(0, EFD_CLOEXEC);
    if (cancel_fd < 0 || (!starts && queue_entry->turn_fd < 0))
        return error_errno(err, "join the queue");

    queue_entry->cancel_fd = TAKE_FD(cancel_fd);
    queue_entry->tenant_queue = tenant_queue;
    queue_entry->queue = queue;
    queue_entry->at_work = queue_entry->has_slot = false;
    if (starts) {
        put_to_work(queue, tenant_queue, queue_entry);
    } else {
        TAILQ_INSERT_TAIL(&tenant_queue->entries, queue_entry, link);
        tenant_queue->load.waiting++;
        queue->load.waiting++;
    }
    return 0;
}

static void take_out(Queue *queue, QueueEntry *queue_entry)
{
    TenantQueue *tenant_queue = queue_entry->tenant_queue;

    TAILQ_REMOVE(&tenant_queue->entries, queue_entry, link);
    --*(queue_entry->at_work ? &tenant_queue->load.at_work : &tenant_queue->load.waiting);
    --*(queue_entry->at_work ? &queue->load.at_work : &queue->load.waiting);
}

static QueueEntry *next_in(const Queue *queue, const TenantQueue *tenant_queue)
{
    QueueEntry *queue_entry = tenant_queue->load.waiting && has_slot_for(queue, tenant_queue)
                                  ? TAILQ_FIRST(&tenant_queue->entries)
                                  : NULL;

    while (queue_entry && (queue_entry->at_work || !may_start(queue, tenant_queue, queue_entry)))
        queue_entry = TAILQ_NEXT(queue_entry, link);
    return queue_entry;
}

/* The tenant that has the least at work for its weight; of equals, the one that waited longest. */
static QueueEntry *choose(const Queue *queue)
{
    QueueEntry *chosen = NULL;

    for (const TenantQueue *tenant_queue = TAILQ_FIRST(&queue->tenant_queues); tenant_queue;
         tenant_queue = TAILQ_NEXT(tenant_queue, link)) {
        if (chosen && tenant_queue->load.at_work * MAX(chosen->tenant_queue->share.weight, 1) >=
                          chosen->tenant_queue->load.at_work * MAX(tenant_queue->share.weight, 1))
            continue;

        QueueEntry *next = next_in(queue, tenant_queue);
        chosen = next ? next : chosen;
    }
    return chosen;
}

static void fill_places(Queue *queue)
{
    for (QueueEntry *next;
         queue->load.at_work - queue->extras < queue->workers && (next = choose(queue));) {
        take_out(queue, next);
        put_to_work(queue, next->tenant_queue, next);
        eventfd_write(next->turn_fd, 1);
    }
}

int queue_join(Queue *queue, QueueEntry *queue_entry, Error *err)
{
    LOCK_GUARD(&queue->mutex);
    bool has_more_room = queue_entry->tenants < queue->tenants;

    queue->tenants = queue_entry->tenants;
    if (has_more_room)
        fill_places(queue);

    TenantQueue *tenant_queue = open_tenant_queue(queue, queue_entry);
    queue_entry->bounded = find_group(queue, queue_entry->post);
    int status = enter(queue, tenant_queue, queue_entry, err);
    close_if_empty(queue, tenant_queue);
    return status;
}

/* While runs come and go, more of them at once would only be slower. */
static void take_slots_from_long_runs(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    if (clock_now_ms() - queue->last_start_ms < STALL_MS)
        return;
    for (TenantQueue *tenant_queue = TAILQ_FIRST(&queue->tenant_queues); tenant_queue;
         tenant_queue = TAILQ_NEXT(tenant_queue, link)) {
        for (QueueEntry *one = TAILQ_FIRST(&tenant_queue->entries);
             one && one->at_work && queue->extras < queue->extra_workers;
             one = TAILQ_NEXT(one, link)) {
            if (!one->may_exceed_queue || !one->has_slot)
                continue;
            one->has_slot = false;
            tenant_queue->slots--;
            queue->extras++;
        }
    }
    fill_places(queue);
}

int queue_wait(const QueueEntry *queue_entry, const Cancel *cancel)
{
    int timeout_ms = queue_entry->turn_fd < 0            ? 0
                     : queue_entry->queue->extra_workers ? STALL_MS / 2
                                                         : -1;
    int status;

    while ((status = cancel_wait(cancel, queue_entry->turn_fd, timeout_ms)) == -ERROR_TIMEOUT &&
           timeout_ms)
        take_slots_from_long_runs(queue_entry->queue);
    return status == -ERROR_TIMEOUT ? 0 : status;
}

void queue_leave(Queue *queue, QueueEntry *queue_entry)
{
    LOCK_GUARD(&queue->mutex);

    if (queue_entry->bounded && queue_entry->at_work)
        queue_entry->bounded->at_work--;
    queue_entry->tenant_queue->slots -= queue_entry->has_slot;
    queue->extras -= queue_entry->at_work && !queue_entry->has_slot;
    take_out(queue, queue_entry);
    close_if_empty(queue, queue_entry->tenant_queue);
    fd_close(&queue_entry->cancel_fd);
    fd_close(&queue_entry->turn_fd);
    pthread_cond_broadcast(&queue->someone_left);
    fill_places(queue);
}

void queue_bound_group(Queue *queue, const char *name, uint64_t workers)
{
    LOCK_GUARD(&queue->mutex);
    ConcurrencyGroup *post = find_group(queue, name);

    if (!post) {
        post = alloc_zeroed(sizeof(*post));
        *post = (ConcurrencyGroup){ alloc_string(name), .next = queue->groups };
        queue->groups = post;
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
    const TenantQueue *tenant_queue = find_tenant_queue(queue, tenant);

    return tenant_queue ? tenant_queue->load : (QueueLoad){ 0 };
}

static const QueueEntry *find(const Queue *queue, const char *tenant, const Id *id)
{
    const TenantQueue *tenant_queue = find_tenant_queue(queue, tenant);
    const QueueEntry *queue_entry = tenant_queue ? TAILQ_FIRST(&tenant_queue->entries) : NULL;

    while (queue_entry && strcmp(queue_entry->id.text, id->text) != 0)
        queue_entry = TAILQ_NEXT(queue_entry, link);
    return queue_entry;
}

bool queue_cancel(Queue *queue, const char *tenant, const Id *id)
{
    LOCK_GUARD(&queue->mutex);
    const QueueEntry *queue_entry = find(queue, tenant, id);

    if (!queue_entry)
        return false;
    eventfd_write(queue_entry->cancel_fd, 1);
    while (find(queue, tenant, id))
        pthread_cond_wait(&queue->someone_left, &queue->mutex);
    return true;
}

void queue_cancel_session(Queue *queue, const Id *session)
{
    LOCK_GUARD(&queue->mutex);

    for (const TenantQueue *tenant_queue = TAILQ_FIRST(&queue->tenant_queues); tenant_queue;
         tenant_queue = TAILQ_NEXT(tenant_queue, link))
        for (QueueEntry *queue_entry = TAILQ_FIRST(&tenant_queue->entries); queue_entry;
             queue_entry = TAILQ_NEXT(queue_entry, link))
            if (!session || is_of_session(queue_entry, session))
                eventfd_write(queue_entry->cancel_fd, 1);
}

void queue_cancel_all(Queue *queue)
{
    queue_cancel_session(queue, NULL);
}
