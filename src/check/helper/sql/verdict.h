/* Judges all of a run's queries. Before a failure is laid to the code, other causes are tried. */
#pragma once

#include "check/helper/sql/schema.h"
#include "check/table_job.h"

/* Tells its checks, and then what they have assumed and left unread. */
void verdict_give(TableFiles *table_files, const Expect *expect, Purpose purpose);
