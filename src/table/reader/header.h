/* Finds the header among a table's first rows, beneath whatever titles there are. */
#pragma once

#include "table/reader/source.h"

enum { HEAD_ROWS = 64 };

typedef struct Header {
    uint64_t line; /* of its first row, or 0 */
    size_t rows;   /* 0, 1 or 2 */
    uint64_t first_data_index;
    size_t fields; /* that each line should have */
    StrList names; /* "" where there is none */
} Header;

/* `head` is not empty, and starts at the header if a setting names its line. */
Header header_find(const RowList *head, const Reading *reading, bool names_first);
void header_free(Header *header);
