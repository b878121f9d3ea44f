/* From the evidence of a finished run to its one outcome and one sentence. */
#pragma once

#include "run/request.h"
#include "run/result.h"

/* `runtime_paths` are the host's paths that a sandbox shows, beside the system's own. */
void classify_run(const RunRequest *request, const StrList *runtime_paths, RunResult *result);
