/*
 * Pairs off as many rows as can be, where their numbers need only be close. No order of the rows
 * does that for two such columns, so this is a maximum bipartite matching: each actual row is a
 * box, each expected row a point, and a k-d tree finds the points in a box.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNPAIRED UINT32_MAX

typedef struct Matching {
    size_t dimensions;
    uint32_t box_count;
    uint32_t point_count;
    const double *centres; /* `dimensions` to a box, like the next two */
    const double *radii;
    const double *points;

    /* Decides on a point that is within a box. */
    bool (*accepts)(const void *context, uint32_t box, uint32_t point);
    const void *context;

    /* The result, for which the caller makes room. */
    uint32_t *point_of_box;
    uint32_t *box_of_point;
} Matching;

void matching_solve(Matching *matching);
