/*
 * The pages that a zygote has in memory. A fork must copy each one that it writes to, and map each
 * one of a file anew, which takes longer than most scripts do. An idle fork can do it all ahead.
 */
#pragma once

#include "sandbox/protocol.h"

typedef struct Extent Extent;

typedef struct Residence {
    Extent *extents;
    size_t count;
    Footprint footprint;
} Residence;

int residence_survey(Residence *ret_residence, Error *err);

/* In a fork. It changes nothing that a program could see. */
void residence_claim(const Residence *residence);
