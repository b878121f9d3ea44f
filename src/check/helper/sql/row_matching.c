#include "check/helper/sql/row_matching.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"

/* The node of a range of `order` is its middle. */
typedef struct Tree {
    const double *values;
    size_t dimensions;
    uint32_t *order;
    uint16_t *axes;
    uint32_t *untaken;  /* in each node's range */
    uint32_t *taken_by; /* the box, by point */
} Tree;

static void tree_free(Tree *tree)
{
    free(tree->order);
    free(tree->axes);
    free(tree->untaken);
    free(tree->taken_by);
}

static double value_at(const Tree *tree, size_t place, size_t axis)
{
    return tree->values[tree->order[place] * tree->dimensions + axis];
}

/* Quickselect. */
static void place_median(const Tree *tree, long low, long high, size_t axis)
{
    for (long middle = (low + high--) / 2; low < high;) {
        double pivot = value_at(tree, (size_t)(low + random() % (high - low + 1)), axis);
        long i = low;
        long j = high;

        while (i <= j) {
            while (value_at(tree, (size_t)i, axis) < pivot)
                i++;
            while (value_at(tree, (size_t)j, axis) > pivot)
                j--;
            if (i > j)
                break;
            uint32_t other = tree->order[i];
            tree->order[i++] = tree->order[j];
            tree->order[j--] = other;
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
}

static bool varies(const Tree *tree, uint32_t low, uint32_t high, size_t axis)
{
    for (uint32_t i = low + 1; i < high; i++)
        if (value_at(tree, i, axis) != value_at(tree, low, axis))
            return true;
    return false;
}

/* A split on an axis along which all are equal would send every search down both sides. */
static void build(Tree *tree, uint32_t low, uint32_t high, size_t axis)
{
    uint32_t middle = low + (high - low) / 2;

    if (low == high)
        return;
    for (size_t tried = 1; tried < tree->dimensions && !varies(tree, low, high, axis); tried++)
        axis = (axis + 1) % tree->dimensions;
    place_median(tree, low, high, axis);
    tree->axes[middle] = (uint16_t)axis;
    build(tree, low, middle, (axis + 1) % tree->dimensions);
    build(tree, middle + 1, high, (axis + 1) % tree->dimensions);
}

static Tree tree_new(const double *values, uint32_t count, size_t dimensions)
{
    Tree tree = {
        values,
        dimensions,
        alloc_zeroed(count * sizeof(uint32_t)),
        alloc_zeroed(count * sizeof(uint16_t)),
        alloc_zeroed(count * sizeof(uint32_t)),
        alloc_zeroed(count * sizeof(uint32_t)),
    };

    for (uint32_t i = 0; i < count; i++)
        tree.order[i] = i;
    build(&tree, 0, count, 0);
    return tree;
}

static void put_back(Tree *tree, uint32_t low, uint32_t high)
{
    uint32_t middle = low + (high - low) / 2;

    if (low == high)
        return;
    tree->untaken[middle] = high - low;
    tree->taken_by[tree->order[middle]] = UNPAIRED;
    put_back(tree, low, middle);
    put_back(tree, middle + 1, high);
}

/* Takes the first point in the box that is still there. */
static uint32_t take(const Matching *matching, Tree *tree, uint32_t low, uint32_t high,
                     uint32_t box)
{
    uint32_t middle = low + (high - low) / 2;

    if (low == high || tree->untaken[middle] == 0)
        return UNPAIRED;

    const double *centre = matching->centres + box * tree->dimensions;
    const double *radius = matching->radii + box * tree->dimensions;
    size_t axis = tree->axes[middle];
    double offset = value_at(tree, middle, axis) - centre[axis];
    uint32_t point = tree->order[middle];
    uint32_t found = offset >= -radius[axis] ? take(matching, tree, low, middle, box) : UNPAIRED;

    bool is_within = found == UNPAIRED && tree->taken_by[point] == UNPAIRED;
    for (size_t i = 0; is_within && i < tree->dimensions; i++)
        is_within = fabs(value_at(tree, middle, i) - centre[i]) <= radius[i];
    if (is_within && matching->accepts(matching->context, box, point)) {
        tree->taken_by[point] = box;
        found = point;
    }
    if (found == UNPAIRED && offset <= radius[axis])
        found = take(matching, tree, middle + 1, high, box);
    tree->untaken[middle] -= found != UNPAIRED;
    return found;
}

static void augment(Matching *matching, const Tree *tree, uint32_t point)
{
    while (point != UNPAIRED) {
        uint32_t box = tree->taken_by[point];
        uint32_t freed = matching->point_of_box[box];

        matching->point_of_box[box] = point;
        matching->box_of_point[point] = box;
        point = freed;
    }
}

/*
 * Searches from all unpaired boxes at once for paths that end in an unpaired point. They take
 * turns, a point at a time, or the first would take all of many equal points from the others.
 */
static bool pair_more(Matching *matching, Tree *tree, const uint32_t *boxes)
{
    uint32_t count = matching->box_count;
    AUTO_FREE uint32_t *queue = alloc_zeroed(count * sizeof(uint32_t));
    AUTO_FREE uint32_t *roots = alloc_zeroed(count * sizeof(uint32_t));
    bool has_grown = false;
    size_t end = 0;

    put_back(tree, 0, matching->point_count);
    for (uint32_t i = 0; i < count; i++)
        if (matching->point_of_box[boxes[i]] == UNPAIRED)
            queue[end++] = roots[boxes[i]] = boxes[i];
    for (size_t next = 0; next < end; next++) {
        uint32_t box = queue[next % count];
        uint32_t point = matching->point_of_box[roots[box]] == UNPAIRED
                             ? take(matching, tree, 0, matching->point_count, box)
                             : UNPAIRED;
        if (point == UNPAIRED)
            continue;

        uint32_t holder = matching->box_of_point[point];
        if (holder == UNPAIRED) {
            augment(matching, tree, point);
            has_grown = true;
        } else {
            roots[holder] = roots[box];
            queue[end++ % count] = holder;
            queue[end++ % count] = box;
        }
    }
    return has_grown;
}

void matching_solve(Matching *matching)
{
    AUTO(tree_free)
    Tree points = tree_new(matching->points, matching->point_count, matching->dimensions);
    AUTO(tree_free)
    Tree boxes = tree_new(matching->centres, matching->box_count, matching->dimensions);

    memset(matching->point_of_box, 0xFF, matching->box_count * sizeof(uint32_t));
    memset(matching->box_of_point, 0xFF, matching->point_count * sizeof(uint32_t));

    /* Boxes that come in the order of the points leave little for later rounds. */
    while (pair_more(matching, &points, boxes.order))
        continue;
}
