/*
 * The pages that a zygote has in memory. A fork must copy each one that it writes to, and map each
 * one of a file anew, which takes longer than most scripts do. An idle fork can do it all ahead.
 *
 * The holes in its heaps are left. With them plugged a fork would copy a fifth fewer pages, but
 * Python's pools would start empty, which slows some loops by a sixth.
 */
#pragma once

#include "sandbox/protocol.h"

typedef struct Extent Extent;

typedef struct ResidentPages {
    Extent *extents;
    size_t count;
    Footprint footprint;
} ResidentPages;

int prefault_find_pages(ResidentPages *ret_pages, Error *err);

/* In a fork. It changes nothing that a program could see. */
void prefault_pages(const ResidentPages *pages);
