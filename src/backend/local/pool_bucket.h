/*
 * What is kept warm: for each recipe in use in each environment, a zygote if it needs one, and
 * spare sandboxes. This is the bookkeeping of their demand and their memory; backend/local/pool.h
 * does the building, and holds a lock around all of it.
 */
#pragma once

#include <sys/queue.h>

#include "backend/local/warm_key.h"

#define NEVER_MS UINT64_MAX

/* One environment, as far as it takes to build its sandboxes. */
typedef struct Supplier {
    Launcher *launcher;
    const Programs *programs;
} Supplier;

typedef struct SandboxList {
    Sandbox **items;
    size_t count;
} SandboxList;

typedef struct Shelf {
    const Supplier *supplier;
    Recipe recipe;
    uint64_t serial; /* changes with the zygote, so that late news of the old one is ignored */
    int zygote_fd;
    bool is_loaded;
    Footprint zygote;   /* a guess, until it is loaded */
    SandboxList spares; /* the oldest first */

    bool is_wanted; /* false after a failure or a displacement, until a run asks again */
    size_t target;
    size_t need; /* the most spares that runs have called for since the last review */
    uint64_t last_use_ms;
    uint64_t broken_until_ms;
    TAILQ_ENTRY(Shelf) link;
} Shelf;

typedef struct Shelves {
    const RunConfig *config;
    TAILQ_HEAD(, Shelf) list; /* the one that was unused for longest first */
    SandboxList used;         /* to be taken down */
    uint64_t serials;
    uint64_t review_ms;
    uint64_t last_miss_ms; /* when a run last came before its spare was built */
} Shelves;

void sandbox_list_add(SandboxList *list, Sandbox *sandbox);
Sandbox *sandbox_list_take(SandboxList *list, size_t index);

void shelves_init(Shelves *shelves, const RunConfig *config);

/* The recipe's own shelf; or, if its zygote would displace another, the plainest that covers it. */
Shelf *shelves_choose(Shelves *shelves, const Supplier *supplier, Recipe recipe);
Shelf *shelves_find(const Shelves *shelves, uint64_t serial);

/* Counts as demand. Gives the spare that is the most ready, or NULL. */
Sandbox *shelves_take_spare(Shelves *shelves, Shelf *shelf);

/* Ends its zygote and its spares. */
void shelves_clear(Shelves *shelves, Shelf *shelf);
void shelves_remove(Shelves *shelves, Shelf *shelf);

/* Lets go of what demand no longer calls for. Returns when to look again, or NEVER_MS. */
uint64_t shelves_review(Shelves *shelves);

uint64_t shelves_bytes(const Shelves *shelves);

bool shelf_is_loading(const Shelf *shelf);

/* What its zygote would add to those bytes, what one more spare would, and what its rehearsal. */
uint64_t shelf_zygote_bytes(const Shelf *shelf);
uint64_t shelf_spare_bytes(const Shelf *shelf);
uint64_t shelf_rehearsal_bytes(const Shelf *shelf);

/* Those come first among its spares. */
size_t shelf_count_rehearsed(const Shelf *shelf);

/*
 * Returns whether `bytes` more for `shelf` can fit in the budget, and if so displaces as much as it
 * takes: spares before zygotes, and the stalest first. For a zygote, anything may go. For a spare,
 * only the spares of staler shelves may, and the zygotes that are no longer in demand.
 */
bool shelves_make_room(Shelves *shelves, const Shelf *shelf, uint64_t bytes, bool for_zygote);
