/* A table's header: the rows that it takes, and the names that they give. */
#pragma once

#include "check/helper/reader/decision.h"
#include "check/helper/reader/source.h"

enum { HEAD_ROWS = 64 };

typedef struct Header {
    uint64_t line; /* of its first row, or 0 */
    size_t rows;   /* 0 if there is none */
    uint64_t first_data_index;
    size_t fields; /* that each line should have */
    StrList names; /* "" where there is none */
} Header;

/* `head` is not empty, and starts at the header if a setting names its line. */
Header header_find(RowList head, const Source *source, const ReadOptions *options,
                   Decisions *decisions);
