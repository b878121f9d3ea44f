#include "sandbox/cgroup/memory_budget.h"

#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/quantity.h"
#include "base/spool.h"
#include "sandbox/cgroup/host_memory.h"

#define SANDBOX_BYTES MIB(2)    /* its init, and the kernel's tables for it */
#define START_BYTES MIB(16)     /* what a run is taken to use until it reports more */
#define STEP_SLACK_BYTES MIB(8) /* by which a step that is there to free memory may grow */
#define MAX_CREEP_BYTES MIB(32) /* by which such steps together may grow a session */
#define SMALL_RUN_BYTES (SANDBOX_BYTES + 2 * START_BYTES)

enum {
    CHECKPOINT_EXIT_MS = 1000,
    REPEATABLE_WEIGHT = 4, /* to lose a run for good, it must be so many times larger */
};

/* Any other run or step scores the bytes that it would free, which is more than these. */
enum { SCORE_NEVER, SCORE_SMALL, SCORE_RESERVED };

typedef struct Totals {
    uint64_t all_bytes;
    uint64_t claimed_bytes; /* the same, with what is reserved and not used yet */
    uint64_t evicted_bytes; /* of those, what is about to be given back */
    uint64_t session_bytes;
    uint64_t tenant_bytes; /* the asker's, if there are others */
    uint64_t tenant_session_bytes;
    bool has_runs;
    bool has_executing;
} Totals;

void memory_budget_init(MemoryBudget *budget, uint64_t bytes)
{
    *budget = (MemoryBudget){ bytes, host_memory_open_kills(), .mutex = PTHREAD_MUTEX_INITIALIZER };
    TAILQ_INIT(&budget->accounts);
}

void memory_budget_destroy(MemoryBudget *budget)
{
    fd_close(&budget->kills_fd);
    pthread_mutex_destroy(&budget->mutex);
}

static uint64_t held_by(const MemoryAccount *account)
{
    return SANDBOX_BYTES + account->input_bytes + account->used_bytes;
}

static uint64_t claimed_by(const MemoryAccount *account)
{
    return MAX(held_by(account), account->reserved_bytes);
}

/* Nothing may wait for the memory of these, which they keep for as long as their callers like. */
static bool is_lasting(const MemoryAccount *account)
{
    return account->is_session || account->is_parked;
}

static bool is_large_run(const MemoryAccount *account)
{
    return !is_lasting(account) && claimed_by(account) > SMALL_RUN_BYTES;
}

static bool have_one_tenant(const MemoryAccount *a, const MemoryAccount *b)
{
    return a->tenant && b->tenant && strcmp(a->tenant, b->tenant) == 0;
}

/* The functions from here to the first that is not static are called with the lock held. */

static Totals add_up(const MemoryAccount *asker)
{
    Totals totals = { 0 };

    totals.all_bytes = totals.claimed_bytes = spool_overflow_bytes();
    for (const MemoryAccount *one = TAILQ_FIRST(&asker->budget->accounts); one;
         one = TAILQ_NEXT(one, link)) {
        uint64_t tenant_bytes = have_one_tenant(one, asker) ? claimed_by(one) : 0;

        if (one->is_waiting)
            continue;
        totals.all_bytes += held_by(one);
        totals.claimed_bytes += claimed_by(one);
        totals.evicted_bytes += one->is_evicted ? one->used_bytes : 0;
        totals.session_bytes += is_lasting(one) ? held_by(one) : 0;
        totals.tenant_bytes += tenant_bytes;
        totals.tenant_session_bytes += is_lasting(one) ? tenant_bytes : 0;
        totals.has_runs |= !is_lasting(one);
        totals.has_executing |= one->is_executing;
    }
    return totals;
}

/* Sessions leave an eighth to the runs, and one tenant's another eighth to the other tenants'. */
static bool sessions_are_over(const MemoryBudget *budget, Totals totals, uint64_t more_bytes,
                              uint64_t grace_bytes)
{
    uint64_t eighth = budget->bytes / 8;

    return totals.session_bytes + more_bytes > 7 * eighth + grace_bytes ||
           totals.tenant_session_bytes + more_bytes > 6 * eighth + grace_bytes;
}

static void wake_waiters(const MemoryBudget *budget)
{
    for (MemoryAccount *one = TAILQ_FIRST(&budget->accounts); one; one = TAILQ_NEXT(one, link))
        if (one->is_waiting)
            eventfd_write(one->wake_fd, 1);
}

static void unlist(MemoryAccount *account)
{
    MemoryBudget *budget = account->budget;

    TAILQ_REMOVE(&budget->accounts, account, link);
    if (account->parent)
        account->parent->has_check = false;
    *account = (MemoryAccount){ .budget = budget, .parent = account->parent };
    wake_waiters(budget);
}

static bool is_in_the_way(const MemoryAccount *paused, const MemoryAccount *asker, Totals totals,
                          uint64_t more_bytes)
{
    if (!have_one_tenant(paused, asker))
        totals.tenant_session_bytes = 0;
    return totals.claimed_bytes + more_bytes > asker->budget->bytes ||
           (is_lasting(asker) && sessions_are_over(asker->budget, totals, more_bytes, 0));
}

/* Those that were paused first are the first in the list. */
static Totals evict_paused(const MemoryAccount *asker, uint64_t more_bytes)
{
    Totals totals = add_up(asker);

    for (MemoryAccount *next, *one = TAILQ_FIRST(&asker->budget->accounts); one; one = next) {
        next = TAILQ_NEXT(one, link);
        if (!one->evict || !is_in_the_way(one, asker, totals, more_bytes))
            continue;
        one->evict(one->context);
        unlist(one);
        totals = add_up(asker);
    }
    return totals;
}

/* A step's last figure has its checkpoint in it. Looking again is put off until it matters. */
static Totals add_up_exactly(const MemoryAccount *asker, uint64_t more_bytes)
{
    Totals totals = add_up(asker);

    if (totals.all_bytes + more_bytes <= asker->budget->bytes / 2)
        return totals;
    for (MemoryAccount *one = TAILQ_FIRST(&asker->budget->accounts); one;
         one = TAILQ_NEXT(one, link)) {
        if (one->cgroup)
            one->used_bytes = cgroup_held_bytes(one->cgroup);
        if (clock_now_ms() >= one->settled_ms)
            one->cgroup = NULL;
    }
    return evict_paused(asker, more_bytes);
}

/* Tenants take turns: after a run of one has started, the others' go first. */
static bool is_next_to_reserve(const MemoryAccount *account)
{
    const MemoryAccount *next = NULL;

    for (const MemoryAccount *one = TAILQ_FIRST(&account->budget->accounts); one;
         one = TAILQ_NEXT(one, link))
        if (one->is_waiting && one->reserved_bytes && !one->parent &&
            (!next || one->turns_passed < next->turns_passed))
            next = one;
    return account->parent || next == account;
}

static void pass_turn(const MemoryAccount *started)
{
    for (MemoryAccount *one = TAILQ_FIRST(&started->budget->accounts); one;
         one = TAILQ_NEXT(one, link))
        one->turns_passed += one->is_waiting && have_one_tenant(one, started);
}

/*
 * It waits for the large runs that came before it or have a reservation. Later ones can be evicted,
 * so no stream of them keeps it out. A check does not wait for a run that is waiting for a check.
 */
static bool may_reserve(const MemoryAccount *account)
{
    uint64_t bytes = account->reserved_bytes;
    bool is_earlier = true;
    bool can_wait = false;

    for (const MemoryAccount *one = TAILQ_FIRST(&account->budget->accounts); one;
         one = TAILQ_NEXT(one, link)) {
        is_earlier &= one != account;
        if (one->is_waiting || one->evict ||
            !(is_earlier || one->reserved_bytes || is_lasting(one) || one->has_ended))
            continue;
        bytes += claimed_by(one);
        can_wait |= is_large_run(one) && !(account->parent && one->has_check);
    }
    return is_next_to_reserve(account) && (bytes <= account->budget->bytes || !can_wait);
}

static int refuse(Error *err)
{
    return error_set(err, ERROR_NO_MEMORY,
                     "the service is short of memory (the setting total-memory)");
}

/* Returns 1 if it may start, and 0 if it is to wait. */
static int may_start(const MemoryAccount *account, Error *err)
{
    uint64_t bytes = account->budget->bytes;
    Totals totals = add_up_exactly(account, held_by(account));

    if (account->reserved_bytes)
        return may_reserve(account);
    if (totals.all_bytes + held_by(account) <= bytes)
        return 1;

    /*
     * These two start at the cost of a larger run: a small check, since the runs that it would wait
     * for may all be waiting for checks; and a run of a tenant that has next to nothing.
     */
    if (account->parent ? held_by(account) <= SMALL_RUN_BYTES
                        : account->tenant && totals.has_executing &&
                              totals.tenant_bytes + held_by(account) <= bytes / 8)
        return 1;
    return (account->parent ? totals.has_executing : totals.has_runs) ? 0 : refuse(err);
}

static int await_room(MemoryAccount *account, const Cancel *cancel, Error *err)
{
    pthread_mutex_t *mutex = &account->budget->mutex;
    AUTO_CLOSE int wake_fd = -1;
    int status;

    account->is_waiting = true;
    while ((status = may_start(account, err)) == 0) {
        if (wake_fd < 0 && (wake_fd = eventfd(0, EFD_CLOEXEC)) < 0) {
            status = error_errno(err, "wait for memory");
            break;
        }
        account->wake_fd = wake_fd;
        pthread_mutex_unlock(mutex);
        status = cancel_wait(cancel, wake_fd, -1);
        if (status == 0)
            eventfd_read(wake_fd, &(eventfd_t){ 0 });
        pthread_mutex_lock(mutex);
        if (status < 0) {
            status = error_set(err, ERROR_CANCELLED, "cancelled");
            break;
        }
    }
    account->is_waiting = false;
    if (status > 0 && account->reserved_bytes)
        pass_turn(account);
    if (wake_fd >= 0)
        wake_waiters(account->budget);
    return MIN(status, 0);
}

/* One that brings nothing is always admitted, since it may be there to free memory. */
static int admit_step(MemoryAccount *account, uint64_t input_bytes, Error *err)
{
    MemoryBudget *budget = account->budget;
    uint64_t more_bytes = input_bytes + (account->is_listed ? 0 : START_BYTES);

    if (more_bytes && sessions_are_over(budget, add_up_exactly(account, more_bytes), more_bytes, 0))
        return refuse(err);
    if (!account->is_listed)
        TAILQ_INSERT_TAIL(&budget->accounts, account, link);
    account->is_listed = true;
    account->input_bytes += input_bytes;
    account->began_bytes = held_by(account);
    if (!sessions_are_over(budget, add_up(account), 0, 0))
        account->fitted_bytes = account->began_bytes;
    return 0;
}

static uint64_t growth_of(const MemoryAccount *account)
{
    return held_by(account) - MIN(held_by(account), account->began_bytes);
}

static bool is_within_reservation(const MemoryAccount *account)
{
    return held_by(account) <= account->reserved_bytes;
}

/* The largest goes, as it makes the most room; a reservation only once all the others are small. */
static uint64_t eviction_score(const MemoryAccount *account)
{
    if (!account->is_executing || account->is_evicted ||
        (account->is_session && growth_of(account) <= STEP_SLACK_BYTES))
        return SCORE_NEVER;
    if (is_within_reservation(account))
        return SCORE_RESERVED;
    if (!account->is_session && held_by(account) <= SMALL_RUN_BYTES)
        return SCORE_SMALL;
    return growth_of(account) * (account->is_repeatable ? REPEATABLE_WEIGHT : 1);
}

/* For the sake of memory that is reserved but not used yet, no run is lost for good. */
static void evict_one(const MemoryBudget *budget, bool is_urgent)
{
    MemoryAccount *victim = NULL;

    for (MemoryAccount *one = TAILQ_FIRST(&budget->accounts); one; one = TAILQ_NEXT(one, link))
        if ((is_urgent ? eviction_score(one) > SCORE_NEVER
                       : eviction_score(one) > SCORE_RESERVED && one->is_repeatable) &&
            (!victim || eviction_score(one) >= eviction_score(victim)))
            victim = one;
    if (victim)
        victim->is_evicted = true;
}

int account_open(MemoryAccount *account, const MemoryRequest *request, const Cancel *cancel,
                 Error *err)
{
    LOCK_GUARD(&account->budget->mutex);

    account->is_session = request->is_step;
    account->tenant = request->tenant;
    if (account->is_session)
        return admit_step(account, request->input_bytes, err);

    TAILQ_INSERT_TAIL(&account->budget->accounts, account, link);
    account->is_listed = true;
    account->input_bytes = request->input_bytes;
    account->used_bytes = START_BYTES;
    account->reserved_bytes =
        request->reserve_bytes ? SANDBOX_BYTES + request->input_bytes + request->reserve_bytes : 0;
    if (account->parent) {
        account->parent->has_check = true;
        wake_waiters(account->budget);
    }
    if (await_room(account, cancel, err) == 0)
        return 0;
    unlist(account);
    return error_return(err);
}

int account_add_input(MemoryAccount *account, uint64_t bytes, Error *err)
{
    LOCK_GUARD(&account->budget->mutex);
    Totals totals = add_up_exactly(account, bytes);

    if (totals.all_bytes + bytes > account->budget->bytes ||
        (account->is_session && sessions_are_over(account->budget, totals, bytes, 0)))
        return refuse(err);
    account->input_bytes += bytes;
    return 0;
}

void account_set_inputs(MemoryAccount *account, uint64_t bytes)
{
    LOCK_GUARD(&account->budget->mutex);

    if (bytes < account->input_bytes)
        wake_waiters(account->budget);
    account->input_bytes = bytes;
}

bool account_report(MemoryAccount *account, uint64_t used_bytes, bool is_repeatable)
{
    MemoryBudget *budget = account->budget;
    LOCK_GUARD(&budget->mutex);

    used_bytes = MAX(used_bytes, account->is_session ? 0 : START_BYTES);
    if (used_bytes < account->used_bytes)
        wake_waiters(budget);
    account->used_bytes = used_bytes;
    account->peak_bytes = MAX(account->peak_bytes, used_bytes);
    account->cgroup = NULL;
    account->is_executing = true;
    account->is_parked = false;
    account->is_repeatable = is_repeatable;

    Totals totals = add_up_exactly(account, 0);
    if (account->is_session && eviction_score(account) && !totals.evicted_bytes &&
        sessions_are_over(budget, totals, 0, 0))
        account->is_evicted = true;
    else if (totals.all_bytes - totals.evicted_bytes > budget->bytes)
        evict_one(budget, true);
    else if (!totals.evicted_bytes && totals.claimed_bytes > budget->bytes &&
             !is_within_reservation(account))
        evict_one(budget, false);
    return !account->is_evicted;
}

bool account_park(MemoryAccount *account, uint64_t used_bytes)
{
    LOCK_GUARD(&account->budget->mutex);
    bool had_room = account->is_session && !account->is_parked;

    account->used_bytes = used_bytes;
    account->reserved_bytes = 0;
    account->is_parked = true;
    account->is_executing = false;
    wake_waiters(account->budget);
    account->is_parked =
        !account->is_evicted &&
        (had_room || !sessions_are_over(account->budget, add_up_exactly(account, 0), 0, 0));
    return account->is_parked;
}

bool account_must_undo_step(MemoryAccount *account, uint64_t used_bytes)
{
    LOCK_GUARD(&account->budget->mutex);

    account->used_bytes = used_bytes;
    account->cgroup = NULL;
    return growth_of(account) > STEP_SLACK_BYTES / 2 &&
           sessions_are_over(account->budget, add_up_exactly(account, 0), 0,
                             account->budget->bytes / 48);
}

/* A step that is stopped keeps its files, and one that is short is never looked at. */
bool account_report_end(MemoryAccount *account, uint64_t used_bytes, const Cgroup *cgroup)
{
    MemoryBudget *budget = account->budget;
    LOCK_GUARD(&budget->mutex);

    account->used_bytes = used_bytes;
    account->reserved_bytes = 0;
    account->is_executing = account->is_evicted = false;
    account->has_ended = true;
    account->cgroup = cgroup;
    account->settled_ms = clock_now_ms() + CHECKPOINT_EXIT_MS;
    wake_waiters(budget);
    if (!account->is_session || growth_of(account) <= SANDBOX_BYTES)
        return true;

    Totals totals = add_up_exactly(account, 0);
    return totals.session_bytes <= budget->bytes &&
           (held_by(account) <= account->fitted_bytes + MAX_CREEP_BYTES ||
            !sessions_are_over(budget, totals, 0, budget->bytes / 12));
}

uint64_t account_next_reservation(const MemoryAccount *account, uint64_t last_bytes,
                                  uint64_t limit_bytes)
{
    LOCK_GUARD(&account->budget->mutex);
    uint64_t bytes = MAX(2 * MAX(account->peak_bytes, last_bytes), limit_bytes / 4);

    return MIN(bytes, limit_bytes);
}

void account_pause(MemoryAccount *account, void (*evict)(void *context), void *context)
{
    MemoryBudget *budget = account->budget;
    LOCK_GUARD(&budget->mutex);

    if (!account->is_listed)
        return;
    account->evict = evict;
    account->context = context;
    TAILQ_REMOVE(&budget->accounts, account, link);
    TAILQ_INSERT_TAIL(&budget->accounts, account, link);
    wake_waiters(budget);
}

bool account_resume(MemoryAccount *account)
{
    LOCK_GUARD(&account->budget->mutex);

    account->evict = NULL;
    return account->is_listed;
}

uint64_t account_used_bytes(const MemoryAccount *account)
{
    LOCK_GUARD(&account->budget->mutex);

    return account->used_bytes;
}

bool account_is_large(const MemoryAccount *account)
{
    LOCK_GUARD(&account->budget->mutex);

    return held_by(account) > account->budget->bytes / 32;
}

void account_detach(MemoryAccount *account)
{
    LOCK_GUARD(&account->budget->mutex);

    account->cgroup = NULL;
    account->evict = NULL;
    account->is_executing = false;
}

void account_release(MemoryAccount *account)
{
    LOCK_GUARD(&account->budget->mutex);

    if (account->is_listed)
        unlist(account);
}
