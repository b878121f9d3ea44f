/*
 * The beginning of a filter, which allows a set of calls whatever their arguments. The kernel
 * compiles the filter for each run, at a microsecond an instruction. libseccomp would compare with
 * each number; this compares only where a range of allowed numbers begins or ends.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RANGES_CALLS = 1024 };

typedef struct Ranges {
    bool is_allowed[RANGES_CALLS];
} Ranges;

/* Skips a negative number, which stands for a call that this architecture lacks. */
void ranges_mark(Ranges *ranges, int call);

/* Another call, or any of another architecture, goes on to the instruction after these. */
int ranges_write_filter(const Ranges *ranges, uint32_t architecture, int fd);
