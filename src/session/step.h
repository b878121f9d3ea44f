/* A step is a run that its session completes, and makes in the session's own sandbox. */
#pragma once

#include "session/registry.h"

/*
 * runner_admit() for any request. One that names a session becomes its next step, or fails with
 * ERROR_BAD_REFERENCE if there is none such.
 */
int step_admit(Sessions *sessions, const RunRequest *request, Run **ret_run, Error *err);
