/*
 * Holds a run to the limits that no cgroup holds it to, by looking through the sandbox's own
 * /proc, where every process but init is the run's.
 */
#pragma once

#include "sandbox/message.h"

enum { WATCHDOG_PERIOD_MS = 10 };

typedef struct Sighting {
    int pid;
    uint64_t cpu_us;
    uint64_t round;
} Sighting;

typedef struct Watchdog {
    StartOrder order;
    uint64_t base_cpu_us; /* what a warm program had used before its run */
    uint64_t base_memory_bytes;
    uint64_t base_resident_bytes;
    uint64_t rounds;
    Sighting *seen;
    size_t seen_count;
    uint64_t seen_cpu_us;
    bool was_over_memory;
    uint64_t cpu_us;
    uint64_t peak_memory_bytes;
    bool out_of_processes;
} Watchdog;

bool watchdog_is_needed(const StartOrder *order);
int watchdog_start(Watchdog *watchdog, const StartOrder *order, Error *err);

/* In a session, these take the place of watchdog_start() and watchdog_finish(). */
int watchdog_limit_processes(int pid, uint64_t processes, Error *err);
void watchdog_discount(Watchdog *watchdog, int pid); /* what a warm program has before its run */
void watchdog_begin_step(Watchdog *watchdog, const StartOrder *order);
void watchdog_end_step(Watchdog *watchdog, Ending *ending);

/* Looks once. Returns the limit that was passed, or END_BY_ITSELF. */
EndCause watchdog_check(Watchdog *watchdog);

/* Fills in the figures, once every process has been reaped. */
void watchdog_finish(const Watchdog *watchdog, Ending *ending);

/* Once the program itself has been reaped: notes if it had as many processes as it may. */
void watchdog_count_leftovers(Watchdog *watchdog);
