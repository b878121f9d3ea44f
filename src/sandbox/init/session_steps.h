/*
 * Init's part in a session: it lets the residents run for one step at a time, holds everything
 * still in between, and puts a checkpoint in the place of an interpreter that a step has ruined.
 */
#pragma once

#include "sandbox/init/freezer.h"
#include "sandbox/init/watchdog.h"

typedef struct Lodger {
    pid_t pid; /* 0 while there is none */
    int gate_fd;
} Lodger;

typedef struct Steps {
    Freezer freezer;
    Watchdog watchdog;
    SessionOrder limits;
    int proc_fd; /* a /proc that can be written to */
    Lodger lodgers[RESIDENT_COUNT];
    bool is_lost; /* an interpreter has died, with no checkpoint to follow it */

    /* Of the step that is under way. */
    Resident working;
    pid_t checkpoint;
    Ending ending;
} Steps;

int steps_init(Steps *steps, const Slot *slot, SessionOrder limits, int children_fd, Error *err);

/* Takes `gate_fd` over. */
int steps_adopt(Steps *steps, Adoption adoption, int gate_fd, Error *err);

/* From the moment that a step may start, until Cloche has been sent SETTLED. */
int steps_take(Steps *steps, const StartOrder *order, Error *err);
