/* From the evidence of a finished run to its one outcome and one sentence. */
#pragma once

#include "backend/backend.h"

void classify_run(const ExecSpec *spec, const EnvInfo *env_info, RunResult *result);

/* For a run that failed in Cloche, or was cancelled. */
void classify_failure(const Error *err, RunResult *result);
