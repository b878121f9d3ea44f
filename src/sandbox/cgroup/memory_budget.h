/*
 * The memory that all runs and sessions of one process share.
 *
 * Most runs use a sliver of their limit, so a run starts as soon as a little is free, and reports
 * what it uses. When all together use too much, one is evicted. If it can start again, it waits
 * until twice what it had can be reserved, and within that is the last to be evicted. A session
 * that is between steps is evicted only if it is paused, and then before all else. So sessions
 * together have to leave a part to the runs.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "sandbox/cgroup/cgroup.h"

typedef struct MemoryAccount MemoryAccount;

typedef struct MemoryBudget {
    uint64_t bytes; /* UINT64_MAX is no bound */
    int kills_fd;   /* see sandbox/cgroup/host_memory.h */
    pthread_mutex_t mutex;
    TAILQ_HEAD(, MemoryAccount) accounts; /* those that wait are in order of arrival */
} MemoryBudget;

/* One sandbox's part. It must stay where it is from account_open() to account_release(). */
struct MemoryAccount {
    MemoryBudget *budget;
    MemoryAccount *parent; /* of a check: the run or session that waits for it */

    /* The rest is the budget's own. */
    const char *tenant;
    bool is_session;
    bool is_listed;
    bool is_waiting;
    bool is_executing;
    bool is_parked;
    bool is_repeatable;
    bool is_evicted;
    bool has_ended;
    bool has_check;
    int wake_fd;
    uint64_t input_bytes;
    uint64_t used_bytes;
    uint64_t began_bytes;  /* of both, when its step was admitted */
    uint64_t fitted_bytes; /* the same, the last time that the sessions were within their part */
    uint64_t peak_bytes;
    uint64_t reserved_bytes;
    uint64_t turns_passed;        /* to runs of its own tenant, while it waited */
    const Cgroup *cgroup;         /* of a session whose last figure may be too high */
    uint64_t settled_ms;          /* from then on, a new one is right */
    void (*evict)(void *context); /* while it is paused */
    void *context;
    TAILQ_ENTRY(MemoryAccount) link;
};

void memory_budget_init(MemoryBudget *budget, uint64_t bytes);
void memory_budget_destroy(MemoryBudget *budget);

typedef struct MemoryRequest {
    uint64_t input_bytes;   /* that are going to be copied */
    uint64_t reserve_bytes; /* if it has been evicted before */
    bool is_step;
    const char *tenant; /* set if its sessions have to leave room for other tenants' */
} MemoryRequest;

/* Before a run or a step gets its sandbox. A run waits for room, and a step does not. */
int account_open(MemoryAccount *account, const MemoryRequest *request, const Cancel *cancel,
                 Error *err);

/* For a copy that was not foreseen. */
int account_add_input(MemoryAccount *account, uint64_t bytes, Error *err);

/* Once they are staged, what all of its inputs really take. */
void account_set_inputs(MemoryAccount *account, uint64_t bytes);

/* Often, while its code runs. Returns false if it is evicted, and so must be stopped. */
bool account_report(MemoryAccount *account, uint64_t used_bytes, bool is_repeatable);

/*
 * While it waits for its caller's tools, until its next report, it counts among the sessions.
 * Call it again if it grows. Returns false if they have no room for it, and it must be stopped.
 */
bool account_park(MemoryAccount *account, uint64_t used_bytes);

/* For a step that has ended by itself, and can still be rolled back. */
bool account_must_undo_step(MemoryAccount *account, uint64_t used_bytes);

/*
 * When its code has ended, what it still holds. A session with a cgroup gives that too. Returns
 * false if a session has grown so far that it can't be kept.
 */
bool account_report_end(MemoryAccount *account, uint64_t used_bytes, const Cgroup *cgroup);

/* For the next attempt of a run that was evicted. `last_bytes` is that of the last, or 0. */
uint64_t account_next_reservation(const MemoryAccount *account, uint64_t last_bytes,
                                  uint64_t limit_bytes);

/* When its memory is wanted, `evict` frees it. That may be in any thread, with the budget locked.
 */
void account_pause(MemoryAccount *account, void (*evict)(void *context), void *context);

/* Returns false if it has been evicted. */
bool account_resume(MemoryAccount *account);

uint64_t account_used_bytes(const MemoryAccount *account);

/* Whether its sandbox should be gone before account_release() lets others count on the room. */
bool account_is_large(const MemoryAccount *account);

/* Before its sandbox is freed, and after. */
void account_detach(MemoryAccount *account);
void account_release(MemoryAccount *account);
