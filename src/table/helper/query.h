/* Runs one pair of queries, and says whose fault it is if they don't agree. */
#pragma once

#include "table/helper/schema.h"

typedef struct Trial {
    Schema *schema;
    const Books *books;
    const Query *query;
    Checks *checks;
} Trial;

/* Before any query runs, so that each table is loaded with all the columns that will be read. */
void query_announce(const Trial *trial);

/*
 * Before the code has run: adds a check only for what is sure to fail afterwards. A rehearsal also
 * refuses a pair that could not tell a right answer from a wrong one.
 */
void query_foresee(const Trial *trial, bool is_rehearsal);

void query_reconcile(const Trial *trial);
