#include "http/conn_deadlines.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

#define NEVER UINT64_MAX

enum { SLOWEST_BYTES_PER_MS = 8 };

struct Guest {
    Doorman *doorman;
    int fd; /* a copy, so that the number can't come to mean another socket */
    uint64_t deadline_ms;
    bool is_let_in;
    bool is_reading;
    bool was_behind; /* these two are as of the last look at its reply */
    uint64_t taken_bytes;
    TAILQ_ENTRY(Guest) link;
};

struct Doorman {
    uint64_t patience_ms;
    uint64_t room;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t news;
    TAILQ_HEAD(, Guest) guests; /* in the order in which they began to wait */
    uint64_t count;
    uint64_t next_round_ms;
    bool hurrying;
    bool stopping;
};

static void put_out(Guest *guest)
{
    shutdown(guest->fd, SHUT_RDWR);
    guest->deadline_ms = NEVER;
    guest->is_let_in = true; /* so that it is not chosen again */
}

/* Only the kernel knows how much of a reply has been taken, and whether more of it is waiting. */
static bool keeps_up(Guest *guest)
{
    const Doorman *doorman = guest->doorman;
    struct tcp_info tcp = { 0 };

    if (getsockopt(guest->fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof(tcp) }) < 0)
        return false;

    bool is_behind = tcp.tcpi_notsent_bytes > 0;
    bool stays_behind = guest->was_behind && is_behind;
    uint64_t progress_bytes = tcp.tcpi_bytes_acked - guest->taken_bytes;
    guest->was_behind = is_behind;
    guest->taken_bytes = tcp.tcpi_bytes_acked;
    return !stays_behind ||
           (!doorman->hurrying && progress_bytes >= doorman->patience_ms * SLOWEST_BYTES_PER_MS);
}

static void make_round(Doorman *doorman)
{
    uint64_t now_ms = clock_now_ms();

    doorman->next_round_ms = NEVER;
    for (Guest *guest = TAILQ_FIRST(&doorman->guests); guest; guest = TAILQ_NEXT(guest, link)) {
        if (guest->deadline_ms <= now_ms && guest->is_reading && keeps_up(guest))
            guest->deadline_ms = now_ms + doorman->patience_ms;
        if (guest->deadline_ms <= now_ms)
            put_out(guest);
        if (guest->deadline_ms < doorman->next_round_ms)
            doorman->next_round_ms = guest->deadline_ms;
    }
}

static void *keep_watch(void *context)
{
    Doorman *doorman = context;
    LOCK_GUARD(&doorman->mutex);

    for (; !doorman->stopping; make_round(doorman)) {
        uint64_t until_ms = doorman->next_round_ms;
        struct timespec until = { (time_t)(until_ms / 1000), (long)(until_ms % 1000) * 1000000 };

        if (until_ms == NEVER)
            pthread_cond_wait(&doorman->news, &doorman->mutex);
        else
            pthread_cond_clockwait(&doorman->news, &doorman->mutex, CLOCK_MONOTONIC, &until);
    }
    return NULL;
}

int doorman_new(uint64_t patience_ms, uint64_t room, Doorman **ret_doorman, Error *err)
{
    AUTO_FREE Doorman *doorman = alloc_zeroed(sizeof(*doorman));

    *doorman = (Doorman){ .patience_ms = patience_ms, .room = room, .next_round_ms = NEVER };
    pthread_mutex_init(&doorman->mutex, NULL);
    pthread_cond_init(&doorman->news, NULL);
    TAILQ_INIT(&doorman->guests);
    errno = pthread_create(&doorman->thread, NULL, keep_watch, doorman);
    if (errno)
        return error_errno(err, "start a thread");
    *ret_doorman = TAKE_PTR(doorman);
    return 0;
}

void doorman_free(Doorman *doorman)
{
    if (!doorman)
        return;
    pthread_mutex_lock(&doorman->mutex);
    doorman->stopping = true;
    pthread_cond_signal(&doorman->news);
    pthread_mutex_unlock(&doorman->mutex);
    pthread_join(doorman->thread, NULL);
    pthread_cond_destroy(&doorman->news);
    pthread_mutex_destroy(&doorman->mutex);
    free(doorman);
}

void doorman_hurry(Doorman *doorman)
{
    LOCK_GUARD(&doorman->mutex);

    doorman->hurrying = true;
}

/* With the mutex held. */
static void start_clock(Guest *guest, bool is_let_in)
{
    Doorman *doorman = guest->doorman;

    guest->deadline_ms = clock_now_ms() + doorman->patience_ms;
    guest->is_let_in = is_let_in;
    guest->is_reading = guest->was_behind = false;
    if (guest->deadline_ms < doorman->next_round_ms) {
        doorman->next_round_ms = guest->deadline_ms;
        pthread_cond_signal(&doorman->news);
    }
}

Guest *doorman_greet(Doorman *doorman, int socket_fd)
{
    int fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, 0);
    LOCK_GUARD(&doorman->mutex);
    Guest *idlest =
        doorman->count >= doorman->room || fd < 0 ? TAILQ_FIRST(&doorman->guests) : NULL;

    while (idlest && idlest->is_let_in)
        idlest = TAILQ_NEXT(idlest, link);
    if (idlest)
        put_out(idlest);
    if (fd < 0) {
        shutdown(socket_fd, SHUT_RDWR);
        return NULL;
    }

    Guest *guest = alloc_zeroed(sizeof(*guest));
    *guest = (Guest){ .doorman = doorman, .fd = fd };
    TAILQ_INSERT_TAIL(&doorman->guests, guest, link);
    doorman->count++;
    start_clock(guest, false);
    return guest;
}

void guest_leave(Guest *guest)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    TAILQ_REMOVE(&guest->doorman->guests, guest, link);
    guest->doorman->count--;
    close(guest->fd);
    free(guest);
}

void guest_await_request(Guest *guest)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    TAILQ_REMOVE(&guest->doorman->guests, guest, link);
    TAILQ_INSERT_TAIL(&guest->doorman->guests, guest, link);
    start_clock(guest, false);
}

void guest_await_body(Guest *guest, bool is_let_in)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    start_clock(guest, is_let_in);
}

/* Time can't be saved up, or a quick start would pay for hours of dawdling. */
void guest_credit(Guest *guest, uint64_t bytes)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    if (guest->deadline_ms != NEVER)
        guest->deadline_ms = MIN(guest->deadline_ms + bytes / SLOWEST_BYTES_PER_MS,
                                 clock_now_ms() + guest->doorman->patience_ms);
}

void guest_begin_reply(Guest *guest)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    start_clock(guest, true);
    guest->is_reading = true;
}

void guest_excuse(Guest *guest)
{
    if (!guest)
        return;

    LOCK_GUARD(&guest->doorman->mutex);
    guest->deadline_ms = NEVER;
    guest->is_let_in = true;
}
