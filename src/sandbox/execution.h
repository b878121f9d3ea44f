/* A sandbox's run or step, from releasing its program until nothing of it can act any more. */
#pragma once

#include "base/cancel.h"
#include "sandbox/event.h"
#include "sandbox/memory_budget.h"
#include "sandbox/proxy.h"
#include "sandbox/sandbox.h"

typedef enum Stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_COUNT,
} Stream;

/* The caller's end of a run, for as long as it lasts. */
typedef struct Attendant {
    Cancel cancel;
    int stdin_fd; /* forwarded as it comes, after the run's own stdin; or -1 */

    /* Optional. Gets raw bytes as they are written. Returning false cancels the run. */
    bool (*on_output)(void *context, Stream stream, Bytes bytes);
    void *context;
    bool may_stall; /* on_output may wait, and nothing else is served meanwhile */
} Attendant;

typedef struct Execution {
    const Command *command; /* for a step, that which starts its resident, if it is new */
    Resident resident;
    const SandboxLimits *limits;
    Bytes stdin_bytes;
    bool flat;
    bool is_alone;      /* of a step: see StartOrder */
    bool is_patient;    /* see StartOrder; not for a step */
    bool is_repeatable; /* as far as is known beforehand, it will have no effect outside */
    MemoryAccount *account;
    const Attendant *attendant;
    const Proxy *proxy; /* or NULL */
    const StrList *allowed_hosts;
} Execution;

/* What happened. The streams and the fault are the program's words; the rest is evidence. */
typedef struct Report {
    Ending ending;
    Fate fate;
    LotPath lot; /* what the paths in its words begin with */
    bool disk_was_full;
    bool was_piped_to; /* something came from the attendant's stdin */
    Buffer streams[STREAM_COUNT];
    Buffer fault;
    EventList events;
    ConnectionList connections;
} Report;

/* Whatever the program does is a report, not an error. Free the report in either case. */
int execution_run(Sandbox *sandbox, const Execution *execution, Report *report, Error *err);

/* Whether it can still start again: its caller has seen none of it, and given it nothing. */
bool execution_is_repeatable(const Execution *execution, const Report *report);

void report_free(Report *report);
