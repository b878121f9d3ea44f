#include "service/gc_thread.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/heap.h"

enum {
    SHORTEST_PAUSE_MS = 500,
    LONGEST_PAUSE_MS = 60000,
    TRIM_MS = 4000,
};

struct Janitor {
    Store *store;
    SweepReporter reporter;
    int stop_fd;
    int mess_fd; /* readable after a request, so that an idle service need not look */
    atomic_bool has_mess;
    pthread_t thread;
};

/* Nothing outstays its period by more than half. Files and content that last 0 are never stored. */
static int longest_pause_ms(const Retention *retention)
{
    uint64_t shortest_ms = retention->records_ms;

    if (retention->files_ms)
        shortest_ms = MIN(shortest_ms, retention->files_ms);
    if (retention->content_ms)
        shortest_ms = MIN(shortest_ms, retention->content_ms);
    return (int)MAX(SHORTEST_PAUSE_MS, MIN(shortest_ms / 2, LONGEST_PAUSE_MS));
}

/* The C library would keep all the memory that the busiest moment needed. */
static bool rest(Janitor *janitor, const Cancel *stop, int pause_ms)
{
    uint64_t end_ms = clock_now_ms() + (uint64_t)pause_ms;
    int status;

    while ((status = cancel_wait(stop, janitor->mess_fd, clock_left_ms(end_ms))) == 0) {
        if (cancel_wait(stop, -1, MIN(clock_left_ms(end_ms), TRIM_MS)) == -ERROR_CANCELLED)
            return false;
        eventfd_read(janitor->mess_fd, &(eventfd_t){ 0 });
        janitor->has_mess = false;
        heap_give_back();
        if (clock_left_ms(end_ms) == 0)
            break;
    }
    return status != -ERROR_CANCELLED;
}

/* The first rounds come quickly: after a crash, the old cgroups take a moment to empty. */
static void *tidy(void *context)
{
    Janitor *janitor = context;
    const Cancel stop = { janitor->stop_fd, -1 };
    int longest_ms = LONGEST_PAUSE_MS;

    for (int pause_ms = SHORTEST_PAUSE_MS / 4;; pause_ms = MIN(2 * pause_ms, longest_ms)) {
        Sweep sweep = { 0 };
        Error err;

        if (!rest(janitor, &stop, pause_ms))
            return NULL;

        int status = store_sweep(janitor->store, &stop, &sweep, &err);
        janitor->reporter.on_sweep(janitor->reporter.context, &sweep, status < 0 ? &err : NULL);

        Retention periods = store_periods(janitor->store);
        longest_ms = longest_pause_ms(&periods);
    }
}

int janitor_start(Store *store, SweepReporter reporter, Janitor **ret_janitor, Error *err)
{
    AUTO_FREE Janitor *janitor = alloc_zeroed(sizeof(*janitor));

    if (store_save_retention(store, err) < 0)
        return error_return(err);

    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);
    AUTO_CLOSE int mess_fd = eventfd(0, EFD_CLOEXEC);
    *janitor = (Janitor){ store, reporter, .stop_fd = stop_fd, .mess_fd = mess_fd };
    if (stop_fd < 0 || mess_fd < 0 ||
        (errno = pthread_create(&janitor->thread, NULL, tidy, janitor)) != 0)
        return error_errno(err, "start a thread");
    TAKE_FD(stop_fd);
    TAKE_FD(mess_fd);
    *ret_janitor = TAKE_PTR(janitor);
    return 0;
}

void janitor_note_request(void *context)
{
    Janitor *janitor = context;

    if (!atomic_exchange(&janitor->has_mess, true))
        eventfd_write(janitor->mess_fd, 1);
}

void janitor_stop(Janitor *janitor)
{
    if (!janitor)
        return;
    eventfd_write(janitor->stop_fd, 1);
    pthread_join(janitor->thread, NULL);
    close(janitor->stop_fd);
    close(janitor->mess_fd);
    free(janitor);
}
