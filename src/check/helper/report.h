/* The helper's side of check/table_job.h: what it says on stdout. */
#pragma once

#include "model/check_caveats.h"
#include "model/check_result.h"
#include "model/table_summary.h"

/* Names the check that has failed if nothing more is heard. */
void tell_doing(const char *name, Blame blame, const char *what);

/* Sends the checks and empties the list. Returns whether all had passed. */
bool tell_checks(Checks *checks);

void tell_file(const FileSummary *file);
void tell_caveats(const Caveats *caveats);
void tell_done(void);
