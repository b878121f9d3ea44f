/* When a run's time is up. */
#pragma once

#include "sandbox/message.h"

typedef struct Deadline {
    const Lot *lot;
    const StartOrder *order;
    uint64_t began_ms;
    uint64_t earlier_wait_ms; /* of a warm program, before its run */
    uint64_t end_ms;          /* the earliest that it can be */
} Deadline;

Deadline deadline_start(const Lot *lot, const StartOrder *order);

/* For a patient run, this may put it off instead. */
bool deadline_has_passed(Deadline *deadline);
