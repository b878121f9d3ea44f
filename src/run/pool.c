#include "run/pool.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "sandbox/zygote.h"

enum {
    FIXED_SHELVES = 3, /* the shell, Node and the plainest zygote */
    MAX_SHELVES = FIXED_SHELVES + 5,
    MAX_USED = 32, /* beyond that, whoever gives one back takes it down */
    ZYGOTE_PATIENCE_MS = 60000,
    RETRY_MS = 60000,
    TRIES_PER_RECIPE = 3, /* one may meet a zygote as it dies, and the next only find it dead */
};

typedef struct SandboxStack {
    Sandbox **items;
    size_t count;
} SandboxStack;

typedef struct Shelf {
    Recipe recipe;
    uint64_t serial; /* changes with the zygote, so that late news of the old one is ignored */
    int zygote_fd;
    SandboxStack spares;
    bool wanted; /* false after a failure to build, until a run asks again */
    uint64_t last_use;
    uint64_t broken_until_ms;
} Shelf;

struct Pool {
    Launcher *launcher;
    const Programs *programs;
    pthread_t keeper;
    bool has_keeper;

    pthread_mutex_t mutex;
    pthread_cond_t work;
    Shelf shelves[MAX_SHELVES];
    size_t shelf_count;
    SandboxStack used;
    uint64_t ticks;
    bool stopping;
};

/* What it takes to build for a shelf without holding the lock. */
typedef struct Order {
    Shelf *shelf;
    Recipe recipe;
    uint64_t serial;
    int zygote_fd;
} Order;

static void order_free(Order *order)
{
    fd_close(&order->zygote_fd);
}

static Order order_for(Shelf *shelf)
{
    int fd = shelf->zygote_fd < 0 ? -1 : fcntl(shelf->zygote_fd, F_DUPFD_CLOEXEC, 0);

    return (Order){ shelf, shelf->recipe, shelf->serial, fd };
}

static void push(SandboxStack *stack, Sandbox *sandbox)
{
    stack->items = alloc_grow(stack->items, stack->count, sizeof(void *));
    stack->items[stack->count++] = sandbox;
}

static Sandbox *pop(SandboxStack *stack)
{
    return stack->count ? stack->items[--stack->count] : NULL;
}

static int build(const Pool *pool, const Order *order, Language language, const Limits *limits,
                 Sandbox **ret_sandbox, Error *err)
{
    AUTO(command_free) Command node = { 0 };
    SandboxSpec spec = { language_script(language), &limits->sandbox, order->zygote_fd, NULL };

    if (order->recipe.warmth == WARMTH_NODE) {
        node = program_for_waiting_node(pool->programs);
        spec.early = &node;
    }
    return sandbox_new(pool->launcher, &spec, ret_sandbox, err);
}

/* The functions from here to keep() are called with the lock held. */

static void clear_shelf(Pool *pool, Shelf *shelf, Recipe recipe)
{
    while (shelf->spares.count)
        push(&pool->used, pop(&shelf->spares));
    free(shelf->spares.items);
    if (shelf->serial)
        fd_close(&shelf->zygote_fd);
    *shelf = (Shelf){ recipe, .serial = ++pool->ticks, .zygote_fd = -1, .last_use = pool->ticks };
}

static void mark_broken(Pool *pool, Shelf *shelf, const Error *why)
{
    const RunConfig *config = pool->programs->config;
    AUTO_FREE char *names = recipe_library_names(&config->preload, shelf->recipe.libraries);
    AUTO_FREE char *message = alloc_printf("runs will import %s themselves for a while: %s",
                                           *names ? names : "the standard library", why->message);

    clear_shelf(pool, shelf, shelf->recipe);
    shelf->broken_until_ms = clock_now_ms() + RETRY_MS;
    if (config->observer.on_notice)
        config->observer.on_notice(config->observer.context, message);
}

static void start_zygote(Pool *pool, Shelf *shelf)
{
    AUTO_FREE char *names =
        recipe_library_names(&pool->programs->config->preload, shelf->recipe.libraries);
    AUTO(command_free) Command command = program_for_zygote(pool->programs, names);
    Error err;

    if (zygote_start(pool->launcher, &command, &shelf->zygote_fd, &err) < 0)
        mark_broken(pool, shelf, &err);
}

/* The recipe's own shelf if there is one or room for one; else the plainest that covers it. */
static Shelf *choose_shelf(Pool *pool, Recipe recipe)
{
    Shelf *covering = NULL;
    Shelf *stalest = &pool->shelves[FIXED_SHELVES];

    for (Shelf *shelf = pool->shelves; shelf < pool->shelves + pool->shelf_count; shelf++) {
        uint32_t has = shelf->recipe.libraries;
        if (shelf->recipe.warmth == recipe.warmth && has == recipe.libraries)
            return shelf;
        if ((has & recipe.libraries) == recipe.libraries && shelf->zygote_fd >= 0 &&
            (!covering || __builtin_popcount(has) < __builtin_popcount(covering->recipe.libraries)))
            covering = shelf;
        if (shelf > stalest && shelf->last_use < stalest->last_use)
            stalest = shelf;
    }
    if (pool->shelf_count == MAX_SHELVES && covering)
        return covering;

    Shelf *shelf = pool->shelf_count < MAX_SHELVES ? &pool->shelves[pool->shelf_count++] : stalest;
    clear_shelf(pool, shelf, recipe);
    return shelf;
}

static Shelf *find_shelf_to_fill(Pool *pool)
{
    Shelf *emptiest = NULL;

    for (Shelf *shelf = pool->shelves; shelf < pool->shelves + pool->shelf_count; shelf++) {
        if (!shelf->wanted || shelf->spares.count >= pool->programs->config->spares ||
            (emptiest && emptiest->spares.count <= shelf->spares.count))
            continue;
        if (shelf->recipe.warmth != WARMTH_ZYGOTE ||
            (shelf->zygote_fd >= 0 && zygote_wait(shelf->zygote_fd, CANCEL_NEVER, 0) == 0))
            emptiest = shelf;
    }
    return emptiest;
}

static void add_spare(Pool *pool, Shelf *shelf)
{
    static const Language languages[] = {
        [WARMTH_SANDBOX] = LANGUAGE_SHELL,
        [WARMTH_NODE] = LANGUAGE_JAVASCRIPT,
        [WARMTH_ZYGOTE] = LANGUAGE_PYTHON,
    };
    AUTO(order_free) Order order = order_for(shelf);
    Sandbox *sandbox = NULL;
    Error err;

    pthread_mutex_unlock(&pool->mutex);
    if (order.recipe.warmth != WARMTH_ZYGOTE || order.zygote_fd >= 0)
        build(pool, &order, languages[order.recipe.warmth], &pool->programs->usual_limits, &sandbox,
              &err);
    pthread_mutex_lock(&pool->mutex);

    if (sandbox)
        push(shelf->serial == order.serial ? &shelf->spares : &pool->used, sandbox);
    else
        shelf->wanted = false; /* the next run will meet the same failure, and report it */
}

static void *keep(void *context)
{
    Pool *pool = context;
    LOCK_GUARD(&pool->mutex);

    while (!pool->stopping) {
        Shelf *shelf = find_shelf_to_fill(pool);
        if (pool->used.count && (!shelf || shelf->spares.count > 0)) {
            Sandbox *sandbox = pop(&pool->used);
            pthread_mutex_unlock(&pool->mutex);
            sandbox_free(sandbox);
            pthread_mutex_lock(&pool->mutex);
        } else if (shelf) {
            add_spare(pool, shelf);
        } else {
            pthread_cond_wait(&pool->work, &pool->mutex);
        }
    }
    return NULL;
}

/* Returns a spare, or else NULL and the order for building one. */
static Sandbox *visit_shelf(Pool *pool, Recipe recipe, Order *order)
{
    LOCK_GUARD(&pool->mutex);
    Shelf *shelf = choose_shelf(pool, recipe);
    Sandbox *sandbox;

    shelf->last_use = ++pool->ticks;
    shelf->wanted = true;
    while ((sandbox = pop(&shelf->spares)) && !sandbox_is_alive(sandbox))
        push(&pool->used, sandbox);

    /* While there are more, the keeper waits for the run to end rather than compete with it. */
    if (sandbox && shelf->spares.count == 0)
        pthread_cond_signal(&pool->work);
    if (sandbox)
        return sandbox;

    if (recipe.warmth == WARMTH_ZYGOTE && shelf->zygote_fd < 0 &&
        clock_now_ms() >= shelf->broken_until_ms)
        start_zygote(pool, shelf);
    *order = order_for(shelf);
    return NULL;
}

/* Returns 0 when it is ready, -ECANCELED, or -EAGAIN once the shelf has been told of its end. */
static int await_zygote(Pool *pool, const Order *order, const Cancel *cancel)
{
    int status = zygote_wait(order->zygote_fd, cancel, ZYGOTE_PATIENCE_MS);
    Error why = { .code = ETIMEDOUT, .message = "its zygote took too long to load" };

    if (status == 0 || status == -ECANCELED)
        return status;

    LOCK_GUARD(&pool->mutex);
    if (order->shelf->serial != order->serial)
        return -EAGAIN;
    if (status == -EPIPE && zygote_failure(order->zygote_fd, &why))
        clear_shelf(pool, order->shelf, order->recipe);
    else
        mark_broken(pool, order->shelf, &why);
    return -EAGAIN;
}

static int take_warm(Pool *pool, Recipe recipe, const RunRequest *request, const Cancel *cancel,
                     Sandbox **ret_sandbox, Error *err)
{
    AUTO(order_free) Order order = { .zygote_fd = -1 };

    *ret_sandbox = visit_shelf(pool, recipe, &order);
    if (*ret_sandbox)
        return 0;
    if (recipe.warmth == WARMTH_ZYGOTE) {
        int status = order.zygote_fd < 0 ? -ESRCH : await_zygote(pool, &order, cancel);
        if (status < 0)
            return status;
    }
    return build(pool, &order, request->language, &request->limits, ret_sandbox, err);
}

int pool_take(Pool *pool, Recipe *recipe, const RunRequest *request, const Cancel *cancel,
              Sandbox **ret_sandbox, Error *err)
{
    for (int tries = 1; recipe->warmth != WARMTH_NONE; tries++) {
        int status = take_warm(pool, *recipe, request, cancel, ret_sandbox, err);
        if (status == 0)
            return 0;
        if (status == -ECANCELED)
            return error_set(err, ECANCELED, "cancelled");

        if (tries % TRIES_PER_RECIPE == 0)
            *recipe = (Recipe){ recipe->libraries ? WARMTH_ZYGOTE : WARMTH_NONE, 0 };
    }
    return build(pool, &(Order){ .zygote_fd = -1 }, request->language, &request->limits,
                 ret_sandbox, err);
}

uint64_t pool_count_spares(Pool *pool)
{
    LOCK_GUARD(&pool->mutex);
    uint64_t count = 0;

    for (size_t i = 0; i < pool->shelf_count; i++)
        count += pool->shelves[i].spares.count;
    return count;
}

void pool_give_back(Pool *pool, Sandbox *sandbox)
{
    pthread_mutex_lock(&pool->mutex);
    if (pool->has_keeper && pool->used.count < MAX_USED)
        push(&pool->used, TAKE_PTR(sandbox));
    pthread_mutex_unlock(&pool->mutex);

    pthread_cond_signal(&pool->work);
    sandbox_free(sandbox);
}

/*
 * A sandbox comes before any zygote. That also keeps a zygote from having the low process id that
 * its children get in their sandboxes, by which libraries tell that they have been forked.
 */
static int stock(Pool *pool, Error *err)
{
    const Toolchain *toolchain = pool->programs->toolchain;
    AUTO(order_free) Order order = { .zygote_fd = -1 };
    Sandbox *first;

    if (build(pool, &order, LANGUAGE_SHELL, &pool->programs->usual_limits, &first, err) < 0)
        return error_return(err);

    Shelf *shell = choose_shelf(pool, (Recipe){ WARMTH_SANDBOX, 0 });
    push(&shell->spares, first);
    shell->wanted = true;
    choose_shelf(pool, (Recipe){ WARMTH_ZYGOTE, 0 });
    choose_shelf(pool, (Recipe){ WARMTH_NODE, 0 })->wanted = toolchain->node.path != NULL;

    if (toolchain->python.path)
        visit_shelf(pool, (Recipe){ WARMTH_ZYGOTE, 0 }, &order);
    if (order.zygote_fd >= 0)
        await_zygote(pool, &order, CANCEL_NEVER);

    errno = pthread_create(&pool->keeper, NULL, keep, pool);
    pool->has_keeper = errno == 0;
    return pool->has_keeper ? 0 : error_errno(err, "start a thread");
}

int pool_new(Launcher *launcher, const Programs *programs, Pool **ret_pool, Error *err)
{
    Pool *pool = alloc_zeroed(sizeof(*pool));

    pool->launcher = launcher;
    pool->programs = programs;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->work, NULL);
    if (!programs->config->cold && stock(pool, err) < 0) {
        pool_free(pool);
        return error_return(err);
    }
    *ret_pool = pool;
    return 0;
}

void pool_free(Pool *pool)
{
    if (!pool)
        return;

    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_signal(&pool->work);
    pthread_mutex_unlock(&pool->mutex);
    if (pool->has_keeper)
        pthread_join(pool->keeper, NULL);

    for (size_t i = 0; i < pool->shelf_count; i++)
        clear_shelf(pool, &pool->shelves[i], pool->shelves[i].recipe);
    while (pool->used.count)
        sandbox_free(pop(&pool->used));
    free(pool->used.items);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}
