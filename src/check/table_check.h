/*
 * The table helper's part in checking one run. One helper checks the inputs, works out what the
 * queries expect while the code runs, and is then handed the artifacts. Where that can't be, or
 * goes wrong, each job gets a helper of its own, and the verdict is the same.
 *
 * On a worker, what the queries expect is worked out before the code. The inputs are read again
 * after the code if:
 * - the `expected` sides give more than 6 MiB, or take far longer than reading their tables;
 * - a side reads both inputs and artifacts, or an input and an artifact have one name in SQL;
 * - an artifact's entry has `skip_blanks`, or it lacks what `actual` reads;
 * - a query fails and a known slip could explain that, or a totals row is no sum.
 */
#pragma once

#include "check/subrun_thread.h"
#include "check/table_client.h"

/* All zeroes to begin with. It must then stay where it is. */
typedef struct TableCheck {
    TableCall call;       /* of the helper that is under way */
    SubrunThread *helper; /* or NULL */
    Buffer answer;        /* what it has said of the inputs, until that is whole */
    json_t *precomputed;  /* or NULL */
} TableCheck;

int table_check_inputs(TableCheck *check, const ParentRun *parent, TableReport *report, Error *err);
int table_check_outputs(TableCheck *check, const ParentRun *parent, TableReport *report,
                        Error *err);

/* For a run whose outputs won't be checked: keeps what its repair will be checked against. */
void table_check_skip_outputs(TableCheck *check, const ParentRun *parent);

/* Before the run's lease is closed. It is then as new. */
void table_check_end(TableCheck *check);
