/* Judges all of a run's queries. Before a failure is blamed on the code, other causes are tried. */
#pragma once

#include "check/helper/sql/schema.h"
#include "check/table_job.h"

/* Reports its checks, and then what they have assumed and left unread. */
void verdict_report(TableFiles *files, const Expect *expect, Purpose purpose);
