/* Cloche's side of the table helper: sends it a job, and believes only what is well formed. */
#pragma once

#include "check/subrun.h"
#include "check/table_job.h"
#include "model/table_summary.h"

typedef struct TableReport {
    Checks checks;
    Summaries files;
    Caveats caveats;
    json_t *findings;    /* of a look: an array, or NULL */
    Checks doing;        /* the last is what has failed, unless the helper is done */
    json_t *precomputed; /* by a check of inputs, for that of the outputs; or NULL */
    bool has_caveats;
    bool is_done;
    bool is_repeatable;
    bool needs_inputs;
} TableReport;

/*
 * Has it look into the files that the parent run's expectations concern, or into every table file
 * if it is to describe them. A limit that the helper meets is a failed check, not an error.
 */
int table_client_run(const ParentRun *parent, Purpose purpose, Sample sample, TableReport *report,
                     Error *err);

/* The same for a look, into the files that it concerns. */
int table_client_look(const ParentRun *parent, const TableLook *look, TableReport *report,
                      Error *err);

/* Adds what the helper has printed. */
int table_report_read(TableReport *report, Bytes text, Error *err);
void table_report_free(TableReport *report);

/* The steps of those two, for whoever has work between them. */
typedef struct TableCall {
    ExecSpec subrun;
    char *text; /* of the job */
    Sha256 key; /* see check/answer_cache.h */
} TableCall;

/* Lists the files in the job. Returns false if it has nothing to do. Free it either way. */
bool table_call_begin(TableCall *call, const ParentRun *parent, TableJob *job);
int table_call_run(TableCall *call, const ParentRun *parent, TableReport *report, Error *err);

/* In place of that, for a subrun that was run otherwise. */
int table_call_conclude(const TableCall *call, const RunResult *result, TableReport *report,
                        Error *err);
void table_call_free(TableCall *call);
