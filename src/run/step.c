#include "run/step.h"

#include "base/lock.h"

enum {
    COPIES = 2, /* the request's, and those to redact */
    SMALL_BYTES = 65536,
};

/* Each step has copies of its session's variables, however short its own request is. */
static int count_inheritance(Step *step, const RunRequest *request, Error *err)
{
    Sessions *sessions = step->sessions;
    uint64_t bytes = COPIES * request_variable_bytes(request);

    if (bytes <= SMALL_BYTES)
        return 0;

    LOCK_GUARD(&sessions->mutex);
    if (sessions->inherited_bytes &&
        sessions->inherited_bytes + bytes > sessions->config->service_bytes / 8)
        return error_set(err, ERROR_BUSY,
                         "too many steps with large variables are waiting; try again shortly");
    sessions->inherited_bytes += step->inherited_bytes = bytes;
    return 0;
}

int step_enter(Step *step, Sessions *sessions, RunRequest *request, Error *err)
{
    *step = (Step){ .sessions = sessions };
    if (!request_is_step(request))
        return 0;
    if (sessions_enter(sessions, request->tenant, &request->session_id, &step->session, err) < 0)
        return error_return(err);

    pthread_mutex_lock(&step->session->admitting);
    if (session_complete_step(step->session, request, err) == 0 &&
        sessions->backend->vet_step(step->session->berth, request, err) == 0 &&
        count_inheritance(step, request, err) == 0)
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
        return error_set(err, ERROR_CANCELLED, "cancelled");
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
    if (step->inherited_bytes) {
        LOCK_GUARD(&step->sessions->mutex);
        step->sessions->inherited_bytes -= step->inherited_bytes;
    }
    if (step->session)
        sessions_leave(step->sessions, step->session);
}
