/*
 * What a service and a worker say on a line. The service's letters are the calls of the back end's
 * vtable, for one of two places: that of the run or session, and that of its errands.
 *
 *   service                worker
 *   PREPARE  a commission  OPENED, then a WANT for each input that it lacks, then STAGED
 *   EXECUTE                OUTPUT as it comes, if that was asked for, then EXECUTED
 *   COLLECT                HARVEST
 *   DISMISS  an errand, or else the step
 *
 * A WANT is answered with a file, and STAGED and HARVEST are followed by those that they list. A
 * file is a run of CHUNKs. FAILED can take the place of any answer or chunk.
 *
 * A service may send EXECUTE and COLLECT ahead. After a FAILED, those get no answer.
 */
#pragma once

#include "cluster/protocol/codec.h"
#include "cluster/transport/channel.h"
#include "model/report.h"

typedef enum LetterKind {
    LETTER_FAILED,
    LETTER_PREPARE,
    LETTER_OPENED,
    LETTER_WANT,
    LETTER_STAGED,
    LETTER_EXECUTE,
    LETTER_OUTPUT,
    LETTER_EXECUTED,
    LETTER_COLLECT,
    LETTER_HARVEST,
    LETTER_DISMISS,
    LETTER_CHUNK,
    LETTER_KIND_COUNT,
} LetterKind;

typedef struct Letter {
    LetterKind kind;
    Wire wire;
} Letter;

Letter letter_new(LetterKind kind);
void letter_free(Letter *letter);

/* Both fail with ERROR_INTERRUPTED once the line has ended, and the second with
 * ERROR_CLUSTER_PROTOCOL or as line_receive().
 */
int letter_send(Line *line, const Letter *letter, Error *err);
int letter_receive(Line *line, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                   Letter *letter, Error *err);

/* See line_post(). That the line has ended shows at its next use. */
void letter_post(Line *line, const Letter *letter);

/* Fails with ERROR_CLUSTER_PROTOCOL unless it is of that kind and has been read to its end, with
 * nothing amiss. */
int letter_check(const Letter *letter, LetterKind kind, Error *err);

/* `report` may be NULL in either. The second returns the failure, with a code that a run could
 * have. */
int letter_send_failure(Line *line, const Error *failure, const Report *report, Error *err);
int letter_read_failure(Letter *letter, uint64_t output_bytes, Report *report, Error *err);

void carry_error(Wire *wire, Error *error);
void carry_isolation(Wire *wire, Isolation *isolation);

/* A reader adds to the streams, which together may then have `output_bytes`. */
void carry_report(Wire *wire, Report *report, uint64_t output_bytes);
