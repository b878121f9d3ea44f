/* The Range header, of which one range of bytes is understood. */
#pragma once

#include <stdint.h>

typedef enum RangeKind {
    RANGE_WHOLE, /* there is none, or one that may be ignored */
    RANGE_PART,
    RANGE_UNSATISFIABLE,
} RangeKind;

typedef struct Range {
    RangeKind kind;
    uint64_t start;
    uint64_t size;
} Range;

Range range_parse(const char *header, uint64_t file_bytes);
