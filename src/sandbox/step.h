/*
 * What init and a session's residents say to each other, over a stream on each resident's gate. The
 * shims in runtime/ know this too.
 *
 * A resident is a process that stays from step to step: an interpreter with its variables, or the
 * steward, which starts a shell for each step. Its words can only end its own step, or choose what
 * its own variables go back to.
 *
 *   init      STEP_BEGIN     the step is in the stage
 *   resident  WORD_READY     with the id of its checkpoint, or 0
 *   init      STEP_PROCEED   the checkpoint is safe, and the clock is running
 *   resident  WORD_DONE      with a wait status
 */
#pragma once

#include <stdint.h>

enum {
    STEP_BEGIN = 'B',
    STEP_PROCEED = 'P',
};

enum {
    WORD_READY = 1,
    WORD_DONE = 2,
};

enum {
    STEP_READY_PATIENCE_MS = 20000, /* for an interpreter to start, or to fork */
    STEP_END_PATIENCE_MS = 40000,   /* for all to be held still, and a failed step cleared away */
};

typedef struct Word {
    int32_t kind;
    int32_t value;
} Word;
