/*
 * A verdict never rests on a guess. Where the reader has a doubt about an input, the queries also
 * run on the other reading, and one whose result differs is not judged at all.
 */
#pragma once

#include "check/helper/sql/schema.h"

/*
 * Adds a failed check to `verdicts[i]`, for each query i that depends on a doubt. After the run it
 * tries only those that read an artifact: the others were tried before it.
 */
void ambiguity_check(Schema *schema, bool is_after_run, Checks *verdicts);
