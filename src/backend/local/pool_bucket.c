#include "backend/local/pool_bucket.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"

/* Somewhat more than each was seen to take. A sandbox's is mostly the kernel's own. */
#define SANDBOX_BYTES MIB(2)
#define FORK_BYTES MIB(2)
#define REHEARSAL_BYTES MIB(2)
#define NODE_BYTES MIB(14)
#define NODE_SHARED_BYTES MIB(48)
#define PYTHON_BYTES MIB(24)
#define LIBRARY_BYTES MIB(40)

enum {
    REVIEW_PERIOD_MS = 1500,
    IN_DEMAND_MS = 10000,
    LOADING_MS = 60000, /* for so long, the keeper looks after a zygote that no run waits for */
    BYTES_PER_PAGE_TABLE_BYTE = 128,
    MAX_SIZED_SHELVES = 16, /* callers may ask for any number of different memory limits */
};

void sandbox_list_add(SandboxList *list, Sandbox *sandbox)
{
    list->items = alloc_grow(list->items, list->count, sizeof(void *));
    list->items[list->count++] = sandbox;
}

Sandbox *sandbox_list_take(SandboxList *list, size_t index)
{
    Sandbox *sandbox = list->items[index];

    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof(void *));
    return sandbox;
}

void shelves_init(Shelves *shelves, const RunConfig *config)
{
    *shelves = (Shelves){ .config = config };
    TAILQ_INIT(&shelves->list);
}

static int library_count(Recipe recipe)
{
    return __builtin_popcount(recipe.libraries);
}

static Footprint guess_zygote(Recipe recipe)
{
    return (Footprint){ PYTHON_BYTES + LIBRARY_BYTES * (uint64_t)library_count(recipe), 0 };
}

uint64_t shelf_zygote_bytes(const Shelf *shelf)
{
    return shelf->zygote.resident_bytes + SANDBOX_BYTES;
}

static uint64_t zygote_bytes(const Shelf *shelf)
{
    return shelf->zygote_fd < 0 ? 0 : shelf_zygote_bytes(shelf);
}

bool shelf_is_loading(const Shelf *shelf)
{
    return shelf->zygote_fd >= 0 && !shelf->is_loaded;
}

static uint64_t own_bytes(const Shelf *shelf)
{
    if (shelf->recipe.warmth != WARMTH_ZYGOTE)
        return SANDBOX_BYTES + (shelf->recipe.warmth == WARMTH_NODE ? NODE_BYTES : 0);
    return SANDBOX_BYTES + FORK_BYTES + shelf->zygote.resident_bytes / BYTES_PER_PAGE_TABLE_BYTE;
}

static uint64_t shared_bytes(const Shelf *shelf)
{
    return shelf->recipe.warmth == WARMTH_NODE ? NODE_SHARED_BYTES : 0;
}

uint64_t shelf_spare_bytes(const Shelf *shelf)
{
    return own_bytes(shelf) + (shelf->spares.count ? 0 : shared_bytes(shelf));
}

uint64_t shelf_rehearsal_bytes(const Shelf *shelf)
{
    return shelf->zygote.writable_bytes + shelf->zygote.writable_bytes / 8 + REHEARSAL_BYTES;
}

size_t shelf_count_rehearsed(const Shelf *shelf)
{
    size_t count = 0;

    while (count < shelf->spares.count &&
           shelf->spares.items[count]->readiness == READINESS_REHEARSED)
        count++;
    return count;
}

static uint64_t spares_bytes(const Shelf *shelf)
{
    uint64_t bytes = shelf->spares.count ? shared_bytes(shelf) : 0;

    for (size_t i = 0; i < shelf->spares.count; i++)
        bytes += own_bytes(shelf) + shelf->spares.items[i]->cgroup.prepaid_bytes;
    return bytes;
}

uint64_t shelves_bytes(const Shelves *shelves)
{
    uint64_t bytes = 0;

    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link))
        bytes += zygote_bytes(shelf) + spares_bytes(shelf);
    return bytes;
}

static void discard_spares(Shelves *shelves, Shelf *shelf, size_t kept)
{
    while (shelf->spares.count > kept)
        sandbox_list_add(&shelves->used,
                         sandbox_list_take(&shelf->spares, shelf->spares.count - 1));
}

void shelves_clear(Shelves *shelves, Shelf *shelf)
{
    discard_spares(shelves, shelf, 0);
    fd_close(&shelf->zygote_fd);
    shelf->serial = ++shelves->serials;
    shelf->is_loaded = shelf->is_wanted = false;
}

void shelves_remove(Shelves *shelves, Shelf *shelf)
{
    shelves_clear(shelves, shelf);
    TAILQ_REMOVE(&shelves->list, shelf, link);
    free(shelf->spares.items);
    free(shelf);
}

static bool yields_spares(const Shelf *other, const Shelf *shelf, bool for_zygote)
{
    return other != shelf && (for_zygote || other->last_use_ms < shelf->last_use_ms);
}

/* One that is loading would live on, unseen, for the runs that wait for it. */
static bool yields_zygote(const Shelf *other, const Shelf *shelf, bool for_zygote)
{
    return other != shelf && other->is_loaded &&
           (for_zygote || other->last_use_ms + IN_DEMAND_MS < shelf->last_use_ms);
}

bool shelves_make_room(Shelves *shelves, const Shelf *shelf, uint64_t bytes, bool for_zygote)
{
    uint64_t budget = shelves->config->warm_bytes;
    uint64_t staying = bytes;
    Shelf *other;

    for (other = TAILQ_FIRST(&shelves->list); other; other = TAILQ_NEXT(other, link))
        staying += (yields_spares(other, shelf, for_zygote) ? 0 : spares_bytes(other)) +
                   (yields_zygote(other, shelf, for_zygote) ? 0 : zygote_bytes(other));
    if (staying > budget)
        return false;

    for (other = TAILQ_FIRST(&shelves->list); other; other = TAILQ_NEXT(other, link)) {
        while (other->spares.count && yields_spares(other, shelf, for_zygote) &&
               shelves_bytes(shelves) + bytes > budget) {
            discard_spares(shelves, other, other->spares.count - 1);
            other->is_wanted = false;
        }
    }
    for (other = TAILQ_FIRST(&shelves->list); other; other = TAILQ_NEXT(other, link))
        if (yields_zygote(other, shelf, for_zygote) && shelves_bytes(shelves) + bytes > budget)
            shelves_clear(shelves, other);
    return true;
}

static void make_room_for_sized_shelf(Shelves *shelves)
{
    Shelf *stalest = NULL;
    size_t count = 0;

    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link))
        if (shelf->recipe.memory_bytes && count++ == 0)
            stalest = shelf;
    if (count >= MAX_SIZED_SHELVES)
        shelves_remove(shelves, stalest);
}

static Shelf *add_shelf(Shelves *shelves, const Supplier *supplier, Recipe recipe)
{
    Shelf *shelf = alloc_zeroed(sizeof(*shelf));

    if (recipe.memory_bytes)
        make_room_for_sized_shelf(shelves);
    *shelf = (Shelf){ supplier,
                      recipe,
                      ++shelves->serials,
                      .zygote_fd = -1,
                      .zygote = guess_zygote(recipe),
                      .target = shelves->config->spares,
                      .last_use_ms = clock_now_ms() };
    TAILQ_INSERT_TAIL(&shelves->list, shelf, link);
    return shelf;
}

Shelf *shelves_choose(Shelves *shelves, const Supplier *supplier, Recipe recipe)
{
    uint64_t zygotes_bytes = guess_zygote(recipe).resident_bytes;
    Shelf *covering = NULL;
    Shelf *own = NULL;

    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link)) {
        zygotes_bytes += zygote_bytes(shelf);
        if (shelf->supplier != supplier || shelf->recipe.warmth != recipe.warmth ||
            shelf->recipe.memory_bytes != recipe.memory_bytes ||
            strcmp(language_spec(shelf->recipe.language)->script,
                   language_spec(recipe.language)->script) != 0)
            continue;
        if (shelf->recipe.libraries == recipe.libraries && shelf->recipe.is_bare == recipe.is_bare)
            own = shelf;
        else if (recipe.libraries && !(recipe.libraries & ~shelf->recipe.libraries) &&
                 shelf->zygote_fd >= 0 &&
                 (!covering || library_count(shelf->recipe) < library_count(covering->recipe)))
            covering = shelf;
    }
    if (covering && !(own && own->zygote_fd >= 0) && zygotes_bytes > shelves->config->warm_bytes)
        return covering;
    return own ? own : add_shelf(shelves, supplier, recipe);
}

Shelf *shelves_find(const Shelves *shelves, uint64_t serial)
{
    for (Shelf *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = TAILQ_NEXT(shelf, link))
        if (shelf->serial == serial)
            return shelf;
    return NULL;
}

/* With one more spare than the shelf has lost, this run would have found one. */
static void note_demand(Shelves *shelves, Shelf *shelf)
{
    const RunConfig *config = shelves->config;

    shelf->last_use_ms = clock_now_ms();
    TAILQ_REMOVE(&shelves->list, shelf, link);
    TAILQ_INSERT_TAIL(&shelves->list, shelf, link);
    if (shelf->is_wanted && config->spares && !shelf_is_loading(shelf)) {
        size_t lost = shelf->target - MIN(shelf->target, shelf->spares.count);
        shelf->need = MAX(shelf->need, MIN(lost + 1, config->workers));
        shelf->target = MAX(shelf->target, shelf->need);
        if (shelf->spares.count == 0)
            shelves->last_miss_ms = shelf->last_use_ms;
    }
    shelf->is_wanted = true;
}

/* Spares rehearse in order, so the oldest is the most ready, unless it is still at it. */
Sandbox *shelves_take_spare(Shelves *shelves, Shelf *shelf)
{
    note_demand(shelves, shelf);
    for (size_t i = 0; i < shelf->spares.count;) {
        if (shelf->spares.items[i]->readiness == READINESS_REHEARSING) {
            i++;
            continue;
        }

        Sandbox *sandbox = sandbox_list_take(&shelf->spares, i);
        if (sandbox_is_alive(sandbox))
            return sandbox;
        sandbox_list_add(&shelves->used, sandbox);
    }
    return NULL;
}

uint64_t shelves_review(Shelves *shelves)
{
    const RunConfig *config = shelves->config;
    uint64_t now_ms = clock_now_ms();
    uint64_t next_ms = NEVER_MS;
    bool is_due = now_ms >= shelves->review_ms;

    if (is_due)
        shelves->review_ms = now_ms + REVIEW_PERIOD_MS;
    for (Shelf *next, *shelf = TAILQ_FIRST(&shelves->list); shelf; shelf = next) {
        uint64_t end_ms = MAX(shelf->last_use_ms + config->warm_ms, shelf->broken_until_ms);
        bool expires = shelf->recipe.libraries || shelf->recipe.memory_bytes;

        next = TAILQ_NEXT(shelf, link);
        if (expires && now_ms >= end_ms) {
            shelves_remove(shelves, shelf);
            continue;
        }
        if (is_due) {
            shelf->target = MAX(config->spares, shelf->need);
            shelf->need = 0;
            discard_spares(shelves, shelf, shelf->target);
        }
        if (expires)
            next_ms = MIN(next_ms, end_ms);
        if (shelf->target > config->spares ||
            (shelf_is_loading(shelf) && now_ms < shelf->last_use_ms + LOADING_MS))
            next_ms = MIN(next_ms, shelves->review_ms);
    }
    return next_ms;
}
