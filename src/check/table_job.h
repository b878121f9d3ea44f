/*
 * What Cloche asks of cloche-table, in a sandbox that holds nothing but the files concerned.
 *
 * The job is the sandbox's script, as JSON. After it on the command line come the environment's
 * Python and the converter, if there is a Python. The helper answers on stdout, one JSON object a
 * line:
 *
 *   {"doing": CHECK}   what has failed, should the helper now meet a limit or die
 *   {"check": CHECK}
 *   {"file": SUMMARY}
 *   {"caveats": CAVEATS}
 *   {"found": FINDING} see check/table_look.h
 *   {"done": true}     a limit that it meets after this fails nothing
 *
 * A check of inputs that have passed may go on:
 *
 *   {"precomputed": ANY}   for the check of the outputs, in place of the inputs
 *   {"repeatable": true}   the same job on the same bytes would get the same answer
 *
 * It ends with {"ready": true}, and then takes a sequel on stdin, if there is one: a job on one
 * line, and for each of that job's outputs its size on a line and its bytes.
 *
 * A job that has been given what was precomputed may answer {"needs_inputs": true}, which voids all
 * else.
 */
#pragma once

#include "check/table_look.h"
#include "model/expect.h"

#define TABLE_JOB_DONE "{\"done\":true}\n"
#define TABLE_JOB_READY "{\"ready\":true}\n"

typedef enum Purpose {
    PURPOSE_DESCRIBE,
    PURPOSE_CHECK_INPUTS, /* before the code runs */
    PURPOSE_DRY_RUN,      /* the same, and stricter: for queries that a model wrote */
    PURPOSE_CHECK_OUTPUTS,
    PURPOSE_LOOK,
} Purpose;

/* What a description shows of each table. */
typedef struct Sample {
    uint64_t rows;
    bool is_raw; /* of each sheet instead, with every row and its cells as they are written */
} Sample;

typedef struct TableJob {
    Purpose purpose;
    StrList inputs;
    StrList outputs;
    Sample sample;
    TableLook look;
    json_t *precomputed; /* or NULL */
} TableJob;

char *table_job_format(const TableJob *job, const Expect *expect);
int table_job_parse(Bytes text, TableJob *job, Expect *expect, Error *err);
void table_job_free(TableJob *job);
