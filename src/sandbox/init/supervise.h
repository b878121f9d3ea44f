/* Init's wait for a run or a step, which Cloche, the clock or the watchdog may cut short. */
#pragma once

#include "sandbox/init/freezer.h"
#include "sandbox/init/watchdog.h"

typedef struct Supervision {
    uint64_t wall_ms;
    short from_cloche; /* its hanging up always ends the wait, and with POLLIN so does its KILL */
    Freezer *freezer;
    int *exec_pipe_fd; /* also wakes init, unless it is NULL or -1 */

    /* Takes in what has happened. Returns whether the wait is over. */
    bool (*is_over)(void *context);
    void *context;

    uint64_t waited_us; /* afterwards: for the caller's tools, which was not counted */
} Supervision;

/* EXITED_BY_ITSELF if is_over() has said so. The watchdog's request says what else to watch. */
ExitReason supervise(Watchdog *watchdog, Supervision *supervision);
