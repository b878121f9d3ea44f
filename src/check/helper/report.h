/* The helper's side of check/table_job.h: what it says on stdout. */
#pragma once

#include "model/check_caveats.h"
#include "model/check_result.h"
#include "model/table_summary.h"

/* Names the check that has failed if nothing more is heard. */
void report_doing(const char *name, FailureSource blame, const char *what);

/* Sends the checks and empties the list. Returns whether all had passed. */
bool report_checks(Checks *checks);

void report_file(const FileSummary *file);
void report_caveats(const Caveats *caveats);
void report_done(void);
