/* The figures in an artifact's totals rows, which no query sees. */
#pragma once

#include "check/helper/sql/schema.h"

/*
 * Adds a failed check for each artifact in which one is neither the sum of its column nor what a
 * query gives for all its groups together. Without queries there is no schema.
 */
void artifact_totals_check(const TableFiles *files, Schema *schema, Checks *checks);
