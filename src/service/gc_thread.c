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

struct GcThread {
    Store *store;
    SweepReporter reporter;
    int stop_fd;
    int dirty_fd; /* readable after a request, so that an idle service need not look */
    atomic_bool is_dirty;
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
static bool pause_and_trim(GcThread *gc, const Cancel *stop, int pause_ms)
{
    uint64_t end_ms = clock_now_ms() + (uint64_t)pause_ms;
    int status;

    while ((status = cancel_wait(stop, gc->dirty_fd, clock_left_ms(end_ms))) == 0) {
        if (cancel_wait(stop, -1, MIN(clock_left_ms(end_ms), TRIM_MS)) == -ERROR_CANCELLED)
            return false;
        eventfd_read(gc->dirty_fd, &(eventfd_t){ 0 });
        gc->is_dirty = false;
        heap_trim();
        if (clock_left_ms(end_ms) == 0)
            break;
    }
    return status != -ERROR_CANCELLED;
}

/* The first sweeps come quickly: after a crash, the old cgroups take a moment to empty. */
static void *sweep_loop(void *context)
{
    GcThread *gc = context;
    const Cancel stop = { gc->stop_fd, -1 };
    int longest_ms = LONGEST_PAUSE_MS;

    for (int pause_ms = SHORTEST_PAUSE_MS / 4;; pause_ms = MIN(2 * pause_ms, longest_ms)) {
        Sweep sweep = { 0 };
        Error err;

        if (!pause_and_trim(gc, &stop, pause_ms))
            return NULL;

        int status = store_sweep(gc->store, &stop, &sweep, &err);
        gc->reporter.on_sweep(gc->reporter.context, &sweep, status < 0 ? &err : NULL);

        Retention periods = store_periods(gc->store);
        longest_ms = longest_pause_ms(&periods);
    }
}

int gc_thread_start(Store *store, SweepReporter reporter, GcThread **ret_gc, Error *err)
{
    AUTO_FREE GcThread *gc = alloc_zeroed(sizeof(*gc));

    if (store_save_retention(store, err) < 0)
        return error_return(err);

    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);
    AUTO_CLOSE int dirty_fd = eventfd(0, EFD_CLOEXEC);
    *gc = (GcThread){ store, reporter, .stop_fd = stop_fd, .dirty_fd = dirty_fd };
    if (stop_fd < 0 || dirty_fd < 0 ||
        (errno = pthread_create(&gc->thread, NULL, sweep_loop, gc)) != 0)
        return error_errno(err, "start a thread");
    TAKE_FD(stop_fd);
    TAKE_FD(dirty_fd);
    *ret_gc = TAKE_PTR(gc);
    return 0;
}

void gc_thread_note_request(void *context)
{
    GcThread *gc = context;

    if (!atomic_exchange(&gc->is_dirty, true))
        eventfd_write(gc->dirty_fd, 1);
}

void gc_thread_stop(GcThread *gc)
{
    if (!gc)
        return;
    eventfd_write(gc->stop_fd, 1);
    pthread_join(gc->thread, NULL);
    close(gc->stop_fd);
    close(gc->dirty_fd);
    free(gc);
}
