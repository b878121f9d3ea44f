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

typedef struct ExecPlan {
    Backend *backend;
    Lease *lease;
    const EnvInfo *env_info; /* as it was reserved */
    const ExecSpec *spec;
    const ExecIO *io;
    const Collection *collection; /* NULL if its files are not wanted */
    bool has_host;                /* it then starts again only with that */
    uint64_t admitted_ms;
    const ExecHooks *hooks; /* or NULL */
    void *context;
} ExecPlan;

/* The back end's reserve(), after which the spec names the environment that it got. */
int execute_reserve(Backend *backend, ExecSpec *spec, Lease *host, Lease **ret_lease,
                    EnvInfo *ret_env_info, Error *err);

/* Opens, stages, executes, collects and classifies, and starts again if its worker is lost. */
int execute_plan(const ExecPlan *plan, RunResult *result, Error *err);
