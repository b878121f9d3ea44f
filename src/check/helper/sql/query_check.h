/* Runs one pair of queries, and says whose fault it is if they don't agree. */
#pragma once

#include "check/helper/sql/schema.h"

typedef struct Trial {
    Schema *schema;
    const Query *query;
    Checks *checks;
} Trial;

/*
 * Before the code has run: adds a check only for what is sure to fail afterwards. A rehearsal also
 * refuses a pair that could not tell a right answer from a wrong one.
 */
void query_foresee(const Trial *trial, bool is_rehearsal);

/* Adds one check. Returns the slips that it might have made, were it to fail. */
uint32_t query_reconcile(const Trial *trial);
