/* A sandbox's run or step, from releasing its program until nothing of it can act any more. */
#pragma once

#include "model/report.h"
#include "sandbox/cgroup/memory_budget.h"
#include "sandbox/host/sandbox.h"

/* What a program may ask for while it runs, by writing to a pipe. All zeroes is nothing. */
typedef struct Requests {
    void (*serve)(void *context, const Cancel *cancel, uint64_t deadline_ms);
    void *context;
    int fd;
} Requests;

typedef struct Execution {
    const Command *command; /* for a step, that which starts its kernel, if it is new */
    KernelId kernel;
    const SandboxLimits *limits;
    Bytes stdin_bytes;
    Bytes tools; /* see ToolSet */
    bool flat;
    bool shows_data;             /* see StartRequest */
    bool copies_inputs;          /* likewise */
    bool keep_others_frozen;     /* see StartRequest */
    bool excludes_runqueue_wait; /* see StartRequest; not for a step */
    bool is_repeatable;          /* as far as is known beforehand, it will have no effect outside */
    bool takes_all_headroom;     /* between steps: saved files may have been left in it */
    bool may_start_colder;       /* if its program asks */
    MemoryAccount *account;
    const ExecIO *io;
    int proxy_fd; /* the socket of a proxy that is to serve the sandbox, or -1 */
    const StrList *allowed_hosts;
    Requests requests;
} Execution;

/* Whatever the program does is a report, not an error. Free the report in either case. */
int execution_run(Sandbox *sandbox, const Execution *execution, Report *report, Error *err);

/* Whether it can still start again: its caller has seen none of it, and given it nothing. */
bool execution_is_repeatable(const Execution *execution, const Report *report);
