/*
 * Enforces the limits that no cgroup or file system does, by polling /proc and a run's files.
 *
 * It is part of init because the sandbox's own /proc lists exactly the run's processes, however
 * they were forked.
 */
#pragma once

#include "sandbox/protocol.h"

typedef struct CpuSample {
    int pid;
    uint64_t cpu_us;
    uint64_t round;
} CpuSample;

typedef struct Watchdog {
    const Slot *slot;
    StartRequest request;
    uint64_t base_cpu_us; /* what a warm program had used before its run */
    uint64_t base_memory_bytes;
    uint64_t base_resident_bytes;
    uint64_t rounds;
    CpuSample *seen;
    size_t seen_count;
    uint64_t seen_cpu_us;
    bool was_over_memory;
    uint64_t plain_sum_bytes; /* of all processes, when they were last looked at closely */
    uint64_t reported_bytes;
    bool is_last_look; /* of a step */
    uint64_t cpu_us;
    uint64_t peak_memory_bytes;
    bool out_of_processes;
    DiskSize disk; /* as last measured */
    uint64_t peak_disk_bytes;
    DiskSize base_disk; /* what a step found there */
    uint64_t next_walk_us;
} Watchdog;

/* UINT64_MAX if it has nothing to watch. */
uint64_t watchdog_next_check_ms(const StartRequest *request);
int watchdog_start(Watchdog *watchdog, const Slot *slot, const StartRequest *request, Error *err);

/* In a session, these take the place of watchdog_start() and watchdog_finish(). */
int watchdog_set_limits(int pid, uint64_t processes, uint64_t file_bytes, Error *err);
void watchdog_discount(Watchdog *watchdog, int pid); /* what a warm program has before its run */
void watchdog_begin_step(Watchdog *watchdog, const StartRequest *request);
void watchdog_end_step(Watchdog *watchdog, ExitInfo *exit_info);

/*
 * Measures what a step has left, once nothing can write. The next may begin over the limit, but
 * not by so much that this returns true.
 */
bool watchdog_is_far_over_disk(Watchdog *watchdog);

/* The memory that a step has left, without its checkpoint. */
uint64_t watchdog_measure_session(Watchdog *watchdog, int checkpoint);

/* Looks once. Returns the limit that was passed, or EXITED_BY_ITSELF. */
ExitReason watchdog_check(Watchdog *watchdog);

/* Fills in the figures, once every process has been reaped. */
void watchdog_finish(Watchdog *watchdog, ExitInfo *exit_info);

/* Once the program itself has been reaped: notes if it had as many processes as it may. */
void watchdog_count_leftovers(Watchdog *watchdog);
