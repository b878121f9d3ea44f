/*
 * Init's part in a session: it lets the kernels run for one step at a time, freezes everything
 * in between, and puts a checkpoint in the place of an interpreter that a step has broken. The
 * daemon's turns are taken as steps are, but undo nothing.
 *
 * The checkpoint shares its step's cgroup: a process takes milliseconds to move, and leaves its
 * memory charged behind. Instead init ranks the step first for the kernel's OOM killer, through a
 * writable /proc that is mounted nowhere.
 */
#pragma once

#include "sandbox/init/freezer.h"
#include "sandbox/init/watchdog.h"

typedef struct KernelProc {
    pid_t pid; /* 0 while there is none */
    int exec_pipe_fd;
} KernelProc;

typedef struct Steps {
    Freezer freezer;
    Watchdog watchdog;
    SessionRequest limits;
    int proc_fd; /* a /proc that can be written to */
    KernelProc kernels[KERNEL_ID_COUNT];
    bool has_lost_variables; /* an interpreter has died, with no checkpoint to follow it */
    bool has_orphans;        /* the daemon has died */

    /* Of the step that is under way. */
    KernelId working;
    pid_t checkpoint;
    uint64_t waited_us; /* for its tools */
    ExitInfo exit_info;
} Steps;

int steps_init(Steps *steps, const Slot *slot, SessionRequest limits, int children_fd, Error *err);

/* Takes `exec_pipe_fd` over. */
int steps_adopt(Steps *steps, Adoption adoption, int exec_pipe_fd, Error *err);

/* From the moment that a step may start, until Cloche has been sent COMMITTED. */
int steps_take(Steps *steps, const StartRequest *request, Error *err);

/* Answers END_PROCESSES. */
int steps_end_processes(Steps *steps, bool or_daemon, Error *err);
