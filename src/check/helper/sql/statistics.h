/* median, percentile, stddev_samp and the like, in floating point. They skip NULL. */
#pragma once

#include "check/helper/sql/exact_numbers.h"

int statistics_register(sqlite3 *connection, Exact *exact);

/* Whether the query has one that is worked out from sums of squares. */
bool statistics_are_fitted_in(const char *sql);
