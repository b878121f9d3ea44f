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

struct Conn {
    ConnDeadlines *deadlines;
    int fd; /* a copy, so that the number can't come to mean another socket */
    uint64_t deadline_ms;
    bool is_authorized;
    bool is_replying;
    bool was_behind; /* these two are as of the last look at its reply */
    uint64_t acked_bytes;
    TAILQ_ENTRY(Conn) link;
};

struct ConnDeadlines {
    uint64_t timeout_ms;
    uint64_t max_conns;
    pthread_t thread;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, Conn) conns; /* in the order in which they began to wait */
    uint64_t count;
    uint64_t next_check_ms;
    bool draining;
    bool stopping;
};

static void drop(Conn *conn)
{
    shutdown(conn->fd, SHUT_RDWR);
    conn->deadline_ms = NEVER;
    conn->is_authorized = true; /* so that it is not chosen again */
}

/* Only the kernel knows how much of a reply has been taken, and whether more of it is waiting. */
static bool keeps_up(Conn *conn)
{
    const ConnDeadlines *deadlines = conn->deadlines;
    struct tcp_info tcp = { 0 };

    if (getsockopt(conn->fd, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){ sizeof(tcp) }) < 0)
        return false;

    bool is_behind = tcp.tcpi_notsent_bytes > 0;
    bool stays_behind = conn->was_behind && is_behind;
    uint64_t progress_bytes = tcp.tcpi_bytes_acked - conn->acked_bytes;
    conn->was_behind = is_behind;
    conn->acked_bytes = tcp.tcpi_bytes_acked;
    return !stays_behind ||
           (!deadlines->draining && progress_bytes >= deadlines->timeout_ms * SLOWEST_BYTES_PER_MS);
}

static void check_deadlines(ConnDeadlines *deadlines)
{
    uint64_t now_ms = clock_now_ms();

    deadlines->next_check_ms = NEVER;
    for (Conn *conn = TAILQ_FIRST(&deadlines->conns); conn; conn = TAILQ_NEXT(conn, link)) {
        if (conn->deadline_ms <= now_ms && conn->is_replying && keeps_up(conn))
            conn->deadline_ms = now_ms + deadlines->timeout_ms;
        if (conn->deadline_ms <= now_ms)
            drop(conn);
        if (conn->deadline_ms < deadlines->next_check_ms)
            deadlines->next_check_ms = conn->deadline_ms;
    }
}

static void *watch(void *context)
{
    ConnDeadlines *deadlines = context;
    LOCK_GUARD(&deadlines->mutex);

    for (; !deadlines->stopping; check_deadlines(deadlines)) {
        uint64_t until_ms = deadlines->next_check_ms;
        struct timespec until = { (time_t)(until_ms / 1000), (long)(until_ms % 1000) * 1000000 };

        if (until_ms == NEVER)
            pthread_cond_wait(&deadlines->changed, &deadlines->mutex);
        else
            pthread_cond_clockwait(&deadlines->changed, &deadlines->mutex, CLOCK_MONOTONIC, &until);
    }
    return NULL;
}

int conn_deadlines_new(uint64_t timeout_ms, uint64_t max_conns, ConnDeadlines **ret_deadlines,
                       Error *err)
{
    AUTO_FREE ConnDeadlines *deadlines = alloc_zeroed(sizeof(*deadlines));

    *deadlines =
        (ConnDeadlines){ .timeout_ms = timeout_ms, .max_conns = max_conns, .next_check_ms = NEVER };
    pthread_mutex_init(&deadlines->mutex, NULL);
    pthread_cond_init(&deadlines->changed, NULL);
    TAILQ_INIT(&deadlines->conns);
    errno = pthread_create(&deadlines->thread, NULL, watch, deadlines);
    if (errno)
        return error_errno(err, "start a thread");
    *ret_deadlines = TAKE_PTR(deadlines);
    return 0;
}

void conn_deadlines_free(ConnDeadlines *deadlines)
{
    if (!deadlines)
        return;
    pthread_mutex_lock(&deadlines->mutex);
    deadlines->stopping = true;
    pthread_cond_signal(&deadlines->changed);
    pthread_mutex_unlock(&deadlines->mutex);
    pthread_join(deadlines->thread, NULL);
    pthread_cond_destroy(&deadlines->changed);
    pthread_mutex_destroy(&deadlines->mutex);
    free(deadlines);
}

void conn_deadlines_drain(ConnDeadlines *deadlines)
{
    LOCK_GUARD(&deadlines->mutex);

    deadlines->draining = true;
}

/* With the mutex held. */
static void start_clock(Conn *conn, bool is_authorized)
{
    ConnDeadlines *deadlines = conn->deadlines;

    conn->deadline_ms = clock_now_ms() + deadlines->timeout_ms;
    conn->is_authorized = is_authorized;
    conn->is_replying = conn->was_behind = false;
    if (conn->deadline_ms < deadlines->next_check_ms) {
        deadlines->next_check_ms = conn->deadline_ms;
        pthread_cond_signal(&deadlines->changed);
    }
}

Conn *conn_deadlines_add(ConnDeadlines *deadlines, int socket_fd)
{
    int fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, 0);
    LOCK_GUARD(&deadlines->mutex);
    Conn *idlest =
        deadlines->count >= deadlines->max_conns || fd < 0 ? TAILQ_FIRST(&deadlines->conns) : NULL;

    while (idlest && idlest->is_authorized)
        idlest = TAILQ_NEXT(idlest, link);
    if (idlest)
        drop(idlest);
    if (fd < 0)
        shutdown(socket_fd, SHUT_RDWR);

    Conn *conn = alloc_zeroed(sizeof(*conn));
    *conn = (Conn){ .deadlines = deadlines, .fd = fd };
    TAILQ_INSERT_TAIL(&deadlines->conns, conn, link);
    deadlines->count++;
    start_clock(conn, fd < 0);
    return conn;
}

void conn_remove(Conn *conn)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    TAILQ_REMOVE(&conn->deadlines->conns, conn, link);
    conn->deadlines->count--;
    fd_close(&conn->fd);
    free(conn);
}

void conn_await_request(Conn *conn)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    TAILQ_REMOVE(&conn->deadlines->conns, conn, link);
    TAILQ_INSERT_TAIL(&conn->deadlines->conns, conn, link);
    start_clock(conn, false);
}

void conn_await_body(Conn *conn, bool is_authorized)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    start_clock(conn, is_authorized);
}

/* Time can't be saved up, or a quick start would pay for hours of stalling. */
void conn_extend_deadline(Conn *conn, uint64_t bytes)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    if (conn->deadline_ms != NEVER)
        conn->deadline_ms = MIN(conn->deadline_ms + bytes / SLOWEST_BYTES_PER_MS,
                                clock_now_ms() + conn->deadlines->timeout_ms);
}

void conn_begin_reply(Conn *conn)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    start_clock(conn, true);
    conn->is_replying = true;
}

void conn_pause_deadline(Conn *conn)
{
    LOCK_GUARD(&conn->deadlines->mutex);

    conn->deadline_ms = NEVER;
    conn->is_authorized = true;
}
