#include "backend/local/pool_state.h"

#include <fcntl.h>
#include <sys/timerfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "sandbox/host/zygote_client.h"

enum { RETRY_MS = 60000 };

void order_free(Order *order)
{
    fd_close(&order->zygote_fd);
}

Order order_for(const Shelf *shelf)
{
    int fd = shelf->zygote_fd < 0 ? -1 : fcntl(shelf->zygote_fd, F_DUPFD_CLOEXEC, 0);

    return (Order){ shelf->supplier, shelf->recipe, shelf->serial, fd };
}

int order_build(const Order *order, const Limits *limits, Sandbox **ret_sandbox, Error *err)
{
    AUTO(command_free) Command node = { 0 };
    Language language = order->recipe.language;
    SandboxSpec spec = { language_spec(language)->script, &limits->sandbox, order->zygote_fd,
                         NULL };

    if (order->recipe.warmth == WARMTH_NODE) {
        node = program_for_waiting_node(order->supplier->programs, language,
                                        order->recipe.memory_bytes);
        spec.early = &node;
    }
    return sandbox_new(order->supplier->launcher, &spec, ret_sandbox, err);
}

void pool_wake(Pool *pool, uint64_t when_us)
{
    if (pool->alarm_fd < 0 || when_us >= pool->alarm_us)
        return;

    /* A time of zero would switch the timer off. */
    struct itimerspec when = { .it_value = { (time_t)(when_us / 1000000),
                                             (long)(when_us % 1000000) * 1000 + 1 } };
    pool->alarm_us = when_us;
    timerfd_settime(pool->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
}

void pool_mark_broken(Pool *pool, Shelf *shelf, const char *why)
{
    const RunConfig *config = pool->shelves.config;
    AUTO_FREE char *names = recipe_library_names(&config->preload, shelf->recipe);
    AUTO_FREE char *message =
        alloc_printf("runs will import %s themselves for a while: %s",
                     shelf->recipe.libraries ? names : "the standard library", why);

    shelves_clear(&pool->shelves, shelf);
    shelf->broken_until_ms = clock_now_ms() + RETRY_MS;
    if (config->observer.on_notice)
        config->observer.on_notice(config->observer.context, message);
}

/* One that is kept out only by others that are loading gets another chance with its next run. */
static bool make_room_for_zygote(Pool *pool, Shelf *shelf, uint64_t bytes)
{
    pool_wake(pool, 0);
    if (shelves_make_room(&pool->shelves, shelf, bytes, true))
        return true;

    if (shelf_zygote_bytes(shelf) > pool->shelves.config->warm_bytes)
        pool_mark_broken(pool, shelf, "its zygote does not fit in warm-bytes");
    else
        shelves_clear(&pool->shelves, shelf);
    return false;
}

void pool_start_zygote(Pool *pool, Shelf *shelf)
{
    const Supplier *supplier = shelf->supplier;
    AUTO_FREE char *names = recipe_library_names(&pool->shelves.config->preload, shelf->recipe);
    AUTO(command_free)
    Command command = program_for_zygote(supplier->programs, shelf->recipe.language, names,
                                         shelf->recipe.is_bare, shelf->recipe.memory_bytes);
    Error err;

    if (make_room_for_zygote(pool, shelf, shelf_zygote_bytes(shelf)) &&
        zygote_start(supplier->launcher, &command, &shelf->zygote_fd, &err) < 0)
        pool_mark_broken(pool, shelf, err.message);
}

void pool_see_if_loaded(Pool *pool, Shelf *shelf)
{
    if (shelf_is_loading(shelf) &&
        zygote_wait(shelf->zygote_fd, CANCEL_NEVER, 0, &shelf->zygote) == 0)
        shelf->is_loaded = make_room_for_zygote(pool, shelf, 0);
}
