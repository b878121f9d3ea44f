#include "run/queue.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/lock.h"

void queue_init(Queue *queue, uint64_t workers, uint64_t max_waiting)
{
    *queue = (Queue){ .workers = workers, .capacity = workers + max_waiting };
    pthread_mutex_init(&queue->mutex, NULL);
    pthread_cond_init(&queue->someone_left, NULL);
    TAILQ_INIT(&queue->tickets);
}

void queue_destroy(Queue *queue)
{
    pthread_cond_destroy(&queue->someone_left);
    pthread_mutex_destroy(&queue->mutex);
}

int queue_join(Queue *queue, Ticket *ticket, Error *err)
{
    LOCK_GUARD(&queue->mutex);

    if (queue->count >= queue->capacity)
        return error_set(err, EAGAIN, "the queue is full; try again shortly");

    ticket->at_work = queue->count < queue->workers;
    AUTO_CLOSE int cancel_fd = eventfd(0, EFD_CLOEXEC);
    ticket->turn_fd = cancel_fd < 0 || ticket->at_work ? -1 : eventfd(0, EFD_CLOEXEC);
    if (cancel_fd < 0 || (!ticket->at_work && ticket->turn_fd < 0))
        return error_errno(err, "join the queue");

    ticket->cancel_fd = TAKE_FD(cancel_fd);
    TAILQ_INSERT_TAIL(&queue->tickets, ticket, link);
    queue->count++;
    return 0;
}

int queue_wait(const Ticket *ticket, const Cancel *cancel)
{
    int status = cancel_wait(cancel, ticket->turn_fd, ticket->turn_fd < 0 ? 0 : -1);

    return status == -ETIMEDOUT ? 0 : status;
}

void queue_leave(Queue *queue, Ticket *ticket)
{
    LOCK_GUARD(&queue->mutex);

    TAILQ_REMOVE(&queue->tickets, ticket, link);
    queue->count--;
    fd_close(&ticket->cancel_fd);
    fd_close(&ticket->turn_fd);
    pthread_cond_broadcast(&queue->someone_left);

    Ticket *next = TAILQ_FIRST(&queue->tickets);
    while (next && next->at_work)
        next = TAILQ_NEXT(next, link);
    if (next && ticket->at_work) {
        next->at_work = true;
        eventfd_write(next->turn_fd, 1);
    }
}

static const Ticket *find(const Queue *queue, const char *tenant, const Id *id)
{
    const Ticket *ticket = TAILQ_FIRST(&queue->tickets);

    while (ticket &&
           (strcmp(ticket->id.text, id->text) != 0 || strcmp(ticket->tenant, tenant) != 0))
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

void queue_cancel_all(Queue *queue)
{
    LOCK_GUARD(&queue->mutex);

    for (Ticket *ticket = TAILQ_FIRST(&queue->tickets); ticket; ticket = TAILQ_NEXT(ticket, link))
        eventfd_write(ticket->cancel_fd, 1);
}
