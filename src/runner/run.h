/*
 * How a run is made in a sandbox that outlasts it. runner/runner.h has the rest of a run's calls.
 */
#pragma once

#include "runner/runner.h"

typedef struct RunOwner RunOwner;

/* Whoever keeps that sandbox. The last three are called for every run that is admitted. */
struct RunOwner {
    Lease *lease;
    EnvInfo env_info;
    const WorkspaceSnapshot *before; /* only what has changed since is collected */

    int (*on_turn)(RunOwner *owner, const ExecSpec *spec, Error *err);
    void (*on_staged)(RunOwner *owner, ExecSpec *spec);
    void (*on_result)(RunOwner *owner, RunResult *result);
    void (*on_recorded)(RunOwner *owner, RunResult *result);
    void (*on_end)(RunOwner *owner); /* it has left the queue, and is gone */
};

/* runner_admit() for a spec that the owner has completed, and that this takes over in any case. */
int run_admit(Runner *runner, const RunRequest *request, ExecSpec *spec, RunOwner *owner,
              Run **ret_run, Error *err);
