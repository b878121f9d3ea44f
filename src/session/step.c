#include "session/step.h"

#include "base/alloc.h"
#include "base/lock.h"
#include "session/lifecycle.h"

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
static int on_turn(RunOwner *owner, const ExecSpec *spec, const Cancel *cancel, Error *err)
{
    Step *step = (Step *)owner;

    if (session_acquire(step->session, spec, cancel, err) < 0)
        return err->kind == ERROR_BAD_REFERENCE ? error_set(err, ERROR_CANCELLED, "cancelled")
                                                : error_return(err);
    step->has_begun = true;
    return session_check_inputs(step->session, spec, err);
}

static void on_staged(RunOwner *owner, ExecSpec *spec, const Isolation *isolation)
{
    const Step *step = (Step *)owner;

    session_note_opened(step->session, isolation);

    LOCK_GUARD(&step->sessions->mutex);
    session_add_inputs(step->session, spec);
}

/* One that has been saved outlasts its sandbox. */
static void settle_session(const Step *step, RunResult *result)
{
    Session *session = step->session;
    Report *report = &result->report;

    if (report->session_state == SESSION_LOST && !session->is_saved)
        sessions_end(step->sessions, session);

    LOCK_GUARD(session->mutex);
    if (report->session_state == SESSION_LOST)
        session->sandbox = SANDBOX_LOST;
    if (session->has_ended)
        report->session_state = SESSION_LOST;
    else if (report->session_state == SESSION_LOST)
        report->session_state = SESSION_REVERTED;
    if (!result->ran)
        return;
    report->variables_lost |= session->has_lost_variables;
    result->files_as_of_ms = session->files_as_of_ms;
    session->has_lost_variables = false;
    session->files_as_of_ms = 0;
}

static void add_sentence(RunResult *result, const char *sentence)
{
    result_set_outcome(result, result->outcome, "%s %s", result->message, sentence);
}

/* Says what has become of the session. */
static void on_result(RunOwner *owner, RunResult *result)
{
    static const char *const sentences[] = {
        [SESSION_ROLLED_BACK] =
            "The variables are as they were before this step; files are not, and "
            "threads and child processes are gone.",
        [SESSION_RESTARTED] =
            "An interpreter has ended, and its variables are gone; files are not.",
        [SESSION_REVERTED] = "The session goes on without its variables, and with the files of its "
                             "last pause or snapshot.",
        [SESSION_LOST] = "The session has ended, and its variables and files are gone.",
    };
    const Step *step = (Step *)owner;
    const SessionState *session_state = &result->report.session_state;

    if (step->has_begun)
        owner->placement->backend->end_step(owner->placement->lease);
    settle_session(step, result);

    if (result->files_as_of_ms)
        add_sentence(result, "The session was cut off: this step began without its variables, and "
                             "with the files of its last pause or snapshot.");
    else if (result->report.variables_lost)
        add_sentence(result, "This step began without the earlier variables, over the kept files.");
    if (*session_state == SESSION_ROLLED_BACK && result->outcome == OUTCOME_OUT_OF_MEMORY)
        add_sentence(result,
                     "Earlier data that a step changes or loops over counts twice until it ends.");
    if (*session_state != SESSION_KEPT)
        add_sentence(result, sentences[*session_state]);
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
    if (step->has_begun)
        session_release(step->session, true);
}

/* Steps get their numbers, and their places in the queue, one at a time. */
static int admit(Step *step, const RunRequest *request, Run **ret_run, Error *err)
{
    AUTO(spec_free) ExecSpec spec = spec_from_request(request);
    Runner *runner = step->sessions->runner;
    Session *session = step->session;
    LOCK_GUARD(&session->admitting);

    if (session_complete_step(session, &spec, err) < 0 ||
        session->placement.backend->validate_step(session->placement.lease, &spec, err) < 0 ||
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
    if (sessions_enter(&(SessionRef){ sessions, request->tenant, request->session_id }, true,
                       &session, err) < 0)
        return error_return(err);

    Step *step = alloc_zeroed(sizeof(*step));
    *step = (Step){
        .owner = { &session->placement, &session->snapshot, on_turn, on_staged, on_result,
                   on_recorded, .on_end = on_end },
        .sessions = sessions,
        .session = session,
    };
    if (admit(step, request, ret_run, err) == 0)
        return 0;
    on_end(&step->owner);
    return error_return(err);
}
