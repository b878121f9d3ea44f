/* Cloche's side of the table helper: sends it a job, and believes only what is well formed. */
#pragma once

#include "check/subrun.h"
#include "check/table_job.h"
#include "model/check_caveats.h"
#include "model/table_summary.h"

typedef struct Findings {
    Checks checks;
    Summaries files;
    Caveats caveats;
} Findings;

/*
 * Has it look into the files that the patron's expectations concern, or into every table file if it
 * is to describe them. A limit that the helper meets is a failed check, not an error.
 */
int tables_examine(const Patron *patron, Purpose purpose, uint64_t sample_rows, Findings *findings,
                   Error *err);

void findings_free(Findings *findings);
