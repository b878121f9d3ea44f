#include "session/step.h"

#include "base/alloc.h"
#include "base/lock.h"
#include "runner/runner_internal.h"

enum {
    COPIES = 2, /* the request's, and those to redact */
    SMALL_BYTES = 65536,
};

typedef struct Step {
    RunOwner owner;
    Sessions *sessions;
    Session *session;
    uint64_t inherited_bytes;
    bool has_begun;
} Step;

/* Each step has copies of its session's variables, however short its own request is. */
static int count_inheritance(Step *step, const ExecSpec *spec, Error *err)
{
    Sessions *sessions = step->sessions;
    uint64_t bytes = COPIES * spec_variable_bytes(spec);

    if (bytes <= SMALL_BYTES)
        return 0;

    LOCK_GUARD(&sessions->mutex);
    if (sessions->inherited_bytes &&
        sessions->inherited_bytes + bytes > sessions->runner->config->service_bytes / 8)
        return error_set(err, ERROR_BUSY,
                         "too many steps with large variables are waiting; try again shortly");
    sessions->inherited_bytes += step->inherited_bytes = bytes;
    return 0;
}

/* The session may have ended while the step was on its way into the queue. */
static int on_turn(RunOwner *owner, const ExecSpec *spec, Error *err)
{
    Step *step = (Step *)owner;

    if (step->session->has_ended)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    step->has_begun = true;
    return session_check_inputs(step->session, spec, err);
}

static void on_staged(RunOwner *owner, ExecSpec *spec)
{
    const Step *step = (Step *)owner;
    LOCK_GUARD(&step->sessions->mutex);

    session_add_inputs(step->session, spec);
}

/* Says what has become of the session. */
static void on_result(RunOwner *owner, RunResult *result)
{
    static const char *const sentences[] = {
        [SESSION_ROLLED_BACK] =
            "The variables are as they were before this step; files are not, and "
            "threads and child processes are gone.",
        [SESSION_LOST] = "The session has ended, and its variables and files are gone.",
    };
    const Step *step = (Step *)owner;
    const Backend *backend = owner->placement->backend;
    SessionState *session_state = &result->report.session_state;

    if (step->has_begun && backend->end_step)
        backend->end_step(owner->placement->lease);
    if (*session_state == SESSION_LOST)
        sessions_end(step->sessions, step->session);
    if (step->session->has_ended)
        *session_state = SESSION_LOST;

    if (*session_state == SESSION_ROLLED_BACK && result->outcome == OUTCOME_OUT_OF_MEMORY)
        result_set_outcome(
            result, result->outcome,
            "%s Earlier data that a step changes or loops over counts twice until it ends.",
            result->message);
    if (*session_state != SESSION_KEPT)
        result_set_outcome(result, result->outcome, "%s %s", result->message,
                           sentences[*session_state]);
}

static void on_end(RunOwner *owner)
{
    Step *step = (Step *)owner;

    step->sessions->inherited_bytes -= step->inherited_bytes;
    sessions_leave(step->sessions, step->session);
    free(step);
}

/* The session takes the result's snapshot over. */
static void on_recorded(RunOwner *owner, RunResult *result)
{
    const Step *step = (Step *)owner;

    if (result->outputs.snapshot.is_whole) {
        LOCK_GUARD(&step->sessions->mutex);
        snapshot_free(&step->session->snapshot);
        step->session->snapshot = result->outputs.snapshot;
        result->outputs.snapshot = (WorkspaceSnapshot){ 0 };
    }
}

/* Steps get their numbers, and their places in the queue, one at a time. */
static int admit(Step *step, const RunRequest *request, Run **ret_run, Error *err)
{
    AUTO(spec_free) ExecSpec spec = spec_from_request(request);
    Runner *runner = step->sessions->runner;
    Session *session = step->session;
    LOCK_GUARD(&session->admitting);

    if (session_complete_step(session, &spec, err) < 0 ||
        runner->backend->validate_step(session->placement.lease, &spec, err) < 0 ||
        count_inheritance(step, &spec, err) < 0 ||
        run_admit(runner, request, &spec, &step->owner, ret_run, err) < 0)
        return error_return(err);

    pthread_mutex_lock(&step->sessions->mutex);
    session_count_step(session, run_spec(*ret_run), run_id(*ret_run));
    pthread_mutex_unlock(&step->sessions->mutex);
    return 0;
}

int step_admit(Sessions *sessions, const RunRequest *request, Run **ret_run, Error *err)
{
    Session *session;

    if (!request_is_step(request))
        return runner_admit(sessions->runner, request, ret_run, err);
    if (sessions_enter(sessions, request->tenant, &request->session_id, &session, err) < 0)
        return error_return(err);

    Step *step = alloc_zeroed(sizeof(*step));
    *step = (Step){
        .owner = { &session->placement, &session->snapshot, on_turn, on_staged, on_result,
                   on_recorded, on_end },
        .sessions = sessions,
        .session = session,
    };
    if (admit(step, request, ret_run, err) == 0)
        return 0;
    on_end(&step->owner);
    return error_return(err);
}
