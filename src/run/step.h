/* What the path of a run does besides, when the run is a step. For any other, these do nothing. */
#pragma once

#include "run/sessions.h"

typedef struct Step {
    Sessions *sessions;
    Session *session; /* or NULL */
    uint64_t inherited_bytes;
} Step;

/* Completes the request. Unless it fails, it keeps other steps out until it is admitted or refused.
 */
int step_enter(Step *step, Sessions *sessions, RunRequest *request, Error *err);

/* One of these follows. After the first, so does step_leave(). */
void step_admit(const Step *step, const RunRequest *request, const Id *run_id);
void step_refuse(const Step *step);

/* When its turn has come. */
int step_begin(const Step *step, const RunRequest *request, Error *err);

/* Once its inputs are staged. Gives the request with all the session's inputs, which it borrows. */
RunRequest step_add_inputs(const Step *step, const RunRequest *request);

/* Before it is recorded: says in the result what has become of the session. */
void step_conclude(const Step *step, const RunRequest *request, RunResult *result);

/* After it has been recorded: the session takes the result's holdings over. */
void step_keep_holdings(const Step *step, RunResult *result);

/* After step_begin() has succeeded, once the step has no more use for its berth. */
void step_finish(const Step *step);

void step_leave(const Step *step);
