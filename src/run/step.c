#include "run/step.h"

#include "base/lock.h"

int step_enter(Step *step, Sessions *sessions, RunRequest *request, Error *err)
{
    *step = (Step){ sessions, NULL };
    if (!request_is_step(request))
        return 0;
    if (sessions_enter(sessions, request->tenant, &request->session_id, &step->session, err) < 0)
        return error_return(err);

    pthread_mutex_lock(&step->session->admitting);
    if (session_complete_step(step->session, request, err) == 0 &&
        sessions->backend->vet_step(step->session->berth, request, err) == 0)
        return 0;
    step_refuse(step);
    return error_return(err);
}

void step_admit(const Step *step, const RunRequest *request, const Id *run_id)
{
    if (!step->session)
        return;

    LOCK_GUARD(&step->sessions->mutex);
    session_count_step(step->session, request, run_id);
    pthread_mutex_unlock(&step->session->admitting);
}

void step_refuse(const Step *step)
{
    if (step->session)
        pthread_mutex_unlock(&step->session->admitting);
    step_leave(step);
}

/* The session may have ended while the step was on its way into the queue. */
int step_begin(const Step *step, const RunRequest *request, Error *err)
{
    if (!step->session)
        return 0;
    if (sessions_has_ended(step->sessions, step->session))
        return error_set(err, ECANCELED, "cancelled");
    if (session_check_inputs(step->session, request, err) < 0)
        return error_return(err);
    step->sessions->backend->assign(step->session->berth, request);
    return 0;
}

void step_finish(const Step *step)
{
    if (step->session)
        step->sessions->backend->assign(step->session->berth, NULL);
}

RunRequest step_add_inputs(const Step *step, const RunRequest *request)
{
    RunRequest whole = *request;

    if (!step->session)
        return whole;

    LOCK_GUARD(&step->sessions->mutex);
    session_add_inputs(step->session, step->sessions->backend, request);
    whole.inputs = step->session->inputs;
    whole.input_count = step->session->input_count;
    return whole;
}

void step_conclude(const Step *step, const RunRequest *request, RunResult *result)
{
    static const char *const sentences[] = {
        [FATE_ROLLED_BACK] = "The variables are as they were before this step; files are not, and "
                             "threads and child processes are gone.",
        [FATE_LOST] = "The session has ended, and its variables and files are gone.",
    };
    Fate *fate = &result->report.fate;

    if (!step->session)
        return;
    if (*fate == FATE_LOST)
        sessions_end(step->sessions, step->session);
    if (sessions_has_ended(step->sessions, step->session))
        *fate = FATE_LOST;

    result->session_id = request->session_id;
    result->step = request->step;
    if (*fate == FATE_ROLLED_BACK && result->outcome == OUTCOME_OUT_OF_MEMORY)
        result_conclude(
            result, result->outcome, "%s %s", result->message,
            "Earlier data that a step changes or loops over counts twice until it ends.");
    if (*fate != FATE_KEPT)
        result_conclude(result, result->outcome, "%s %s", result->message, sentences[*fate]);
}

void step_keep_holdings(const Step *step, RunResult *result)
{
    if (!step->session || !result->harvest.holdings.is_whole)
        return;

    LOCK_GUARD(&step->sessions->mutex);
    holdings_free(&step->session->holdings);
    step->session->holdings = result->harvest.holdings;
    result->harvest.holdings = (Holdings){ 0 };
}

void step_leave(const Step *step)
{
    if (step->session)
        sessions_leave(step->sessions, step->session);
}
