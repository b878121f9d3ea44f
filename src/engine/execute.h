/* Takes one spec through a back end, for a run and for a check alike. */
#pragma once

#include "backend/backend.h"

/* For whoever has work between the stages. A failure of theirs counts as the back end's would. */
typedef struct ExecHooks {
    int (*on_opened)(void *context, const EnvInfo *env_info, RunResult *result, Error *err);

    /* Returns 1 if it has concluded the result, and the code is not to run. */
    int (*on_staged)(void *context, RunResult *result, Error *err);
    int (*on_classified)(void *context, RunResult *result, Error *err);
} ExecHooks;

/* What a back end has reserved for a run or a session. All zeroes is nothing. */
typedef struct Placement {
    Backend *backend;
    Lease *lease;
    EnvInfo env_info; /* as it was reserved */
    bool has_host;    /* it then starts again only with that */
} Placement;

typedef struct ExecPlan {
    const ExecSpec *spec;
    const ExecIO *io;
    const Collection *collection; /* NULL if its files are not wanted */
    const ExecHooks *hooks;       /* or NULL */
    void *context;
    uint64_t admitted_ms;
} ExecPlan;

/* The back end's reserve(), after which the spec names the environment that it got. */
int execute_reserve(Backend *backend, ExecSpec *spec, Lease *host, Placement *placement,
                    Error *err);
void placement_release(Placement *placement);

/* Opens, stages, executes, collects and classifies, and starts again if its worker is lost. */
int execute_plan(const Placement *placement, const ExecPlan *plan, RunResult *result, Error *err);
