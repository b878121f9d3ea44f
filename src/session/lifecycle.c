#include "session/lifecycle.h"

#include "base/clock.h"
#include "base/lock.h"
#include "session/document.h"
#include "session/process_table.h"
#include "session/saved_files.h"

enum { SAVE_ATTEMPTS = 3 };

/* These two are called with the lock held. */

static void take_exclusive(Session *session)
{
    session->exclusive_waiters++;
    while (session->is_exclusive || session->has_step)
        pthread_cond_wait(&session->released, session->mutex);
    session->exclusive_waiters--;
    session->is_exclusive = true;
    while (session->sharers)
        pthread_cond_wait(&session->released, session->mutex);
}

static void give_up_exclusive(Session *session)
{
    session->is_exclusive = session->is_pausing = false;
    pthread_cond_broadcast(&session->released);
}

static bool is_gone(const Session *session)
{
    return session->has_ended || (session->sandbox == SANDBOX_LOST && !session->is_saved);
}

bool session_must_move(const Session *session)
{
    const Placement *placement = &session->placement;

    return session->sandbox == SANDBOX_OPEN && placement->backend->is_draining &&
           placement->backend->is_draining(placement->lease);
}

static int tell_backend(Session *session, CallOp op, Error *err)
{
    AUTO(call_reply_free) CallReply reply = { 0 };

    return session_call(session, &(SessionCall){ .op = op }, &reply, err);
}

static void drop_sandbox(Session *session, const char *reason)
{
    process_table_end_all(session->processes, reason);
    session->placement.backend->reset(session->placement.lease);

    LOCK_GUARD(session->mutex);
    if (session->sandbox == SANDBOX_LOST && !session->is_paused)
        session->files_as_of_ms = session_saved_ms(session);
    session->has_lost_variables |= session->sandbox != SANDBOX_NONE;
    session->sandbox = SANDBOX_NONE;
}

static void move_out(Session *session)
{
    Error err;

    process_table_suspend(session->processes);
    if (!session->is_paused && session_save(session, true, &err) < 0) {
        config_notice(session->runner->config, "a session was not moved: %s", err.message);
        session->sandbox = SANDBOX_LOST;
    }
    if (session->is_saved)
        drop_sandbox(session, "its session's worker has stopped");
}

/* One that fails to resume stays paused, and so is kept. */
static int wake(Session *session, const ExecSpec *step, const Cancel *cancel, Error *err)
{
    uint64_t keep_ms = session_keep_ms(session);

    if (session_must_move(session))
        move_out(session);
    if (is_gone(session))
        return session_fail_as_gone(err);
    if (session->sandbox != SANDBOX_OPEN || tell_backend(session, CALL_RESUME, err) < 0) {
        drop_sandbox(session, "its session's sandbox has ended");
        if (saved_files_restore(session, step, cancel, err) < 0) {
            session->placement.backend->reset(session->placement.lease);
            session->sandbox = SANDBOX_NONE;
            return error_return(err);
        }
    }
    if (session->is_saved)
        store_outdate_session(session->runner->store, &session->id,
                              clock_unix_ms() + session->lifetime_ms + keep_ms, &(Error){ 0 });
    pthread_mutex_lock(session->mutex);
    session->sandbox = SANDBOX_OPEN;
    if (session->is_paused || session->is_unsaved)
        session->end_ms = clock_now_ms() + session->lifetime_ms;
    session->is_paused = session->is_unsaved = false;
    pthread_cond_broadcast(session->changed);
    pthread_mutex_unlock(session->mutex);
    process_table_resume(session->processes);
    return 0;
}

static bool is_ready(const Session *session)
{
    return session->sandbox == SANDBOX_OPEN && !session->is_paused && !session->is_unsaved &&
           !session_must_move(session);
}

int session_acquire(Session *session, const ExecSpec *step, const Cancel *cancel, Error *err)
{
    LOCK_GUARD(session->mutex);
    int status = 0;

    while (session->is_exclusive || session->sandbox == SANDBOX_OPENING ||
           (step && session->exclusive_waiters))
        pthread_cond_wait(&session->released, session->mutex);
    if (step && session->sandbox == SANDBOX_NONE && !session->is_saved) {
        session->sandbox = SANDBOX_OPENING;
    } else if (!is_ready(session)) {
        take_exclusive(session);
        pthread_mutex_unlock(session->mutex);
        status = wake(session, step, cancel, err);
        pthread_mutex_lock(session->mutex);
        give_up_exclusive(session);
    }
    if (status == 0 && is_gone(session)) {
        session->sandbox = session->sandbox == SANDBOX_OPENING ? SANDBOX_NONE : session->sandbox;
        status = session_fail_as_gone(err);
    }
    session->sharers += status == 0;
    session->has_step |= status == 0 && step;
    return status;
}

void session_note_opened(Session *session, const Isolation *isolation)
{
    LOCK_GUARD(session->mutex);

    if (session->sandbox != SANDBOX_OPENING)
        return;
    session->isolation = *isolation;
    session->sandbox = SANDBOX_OPEN;
    pthread_cond_broadcast(&session->released);
}

/* While it is opening, the only sharer is the step that opens it. */
void session_release(Session *session, bool is_step)
{
    LOCK_GUARD(session->mutex);

    session->has_step &= !is_step;
    if (session->sandbox == SANDBOX_OPENING)
        session->sandbox = SANDBOX_NONE;
    session->sharers--;
    pthread_cond_broadcast(&session->released);
}

void session_begin_exclusive(Session *session)
{
    pthread_mutex_lock(session->mutex);
    take_exclusive(session);
    pthread_mutex_unlock(session->mutex);
    process_table_suspend(session->processes);
}

void session_end_exclusive(Session *session)
{
    if (!session->is_paused && !session->is_unsaved)
        process_table_resume(session->processes);

    LOCK_GUARD(session->mutex);
    give_up_exclusive(session);
}

static int try_to_save(Session *session, bool is_live, bool is_current, Error *err)
{
    const Runner *runner = session->runner;
    AUTO(chunk_writer_free) ChunkWriter writer = { runner->store, .tenant = session->spec.tenant };
    json_auto_t *files = NULL;
    int has_chunks = is_live ? saved_files_read_out(session, &writer, &files, err) : 0;

    if (has_chunks < 0)
        return has_chunks;
    if (!is_live)
        files = session->saved_files ? json_incref(session->saved_files) : saved_files_none();

    pthread_mutex_lock(session->mutex);
    AUTO(saved_session_free) SavedSession saved = document_from_session(session, files, is_current);
    pthread_mutex_unlock(session->mutex);
    if (store_save_session(runner->store, &saved, has_chunks ? &writer : NULL, NULL,
                           tenants_find(&runner->config->tenants, saved.tenant)->storage_bytes,
                           err) < 0)
        return error_return(err);

    LOCK_GUARD(session->mutex);
    json_decref(session->saved_files);
    session->saved_files = json_incref(files);
    session->is_saved = true;
    return 0;
}

/* One that has lost its sandbox is saved with the files that it had before. */
static int save(Session *session, bool was_paused, bool is_current, Error *err)
{
    int status = -ERROR_CONFLICT;

    if (session_check_saving(session->runner, err) < 0)
        return error_return(err);
    for (int attempt = 0;
         attempt < SAVE_ATTEMPTS &&
         (status == -ERROR_CONFLICT || status == -ERROR_HUNG_UP || status == -ERROR_INTERRUPTED);
         attempt++) {
        if (is_gone(session))
            return session_fail_as_gone(err);
        if (session->sandbox == SANDBOX_LOST && !was_paused)
            session->files_as_of_ms = session_saved_ms(session);
        status =
            try_to_save(session, session->sandbox == SANDBOX_OPEN && !was_paused, is_current, err);
    }
    return status < 0 ? error_wrap(err, "save the session") : 0;
}

int session_save(Session *session, bool is_current, Error *err)
{
    return save(session, session->is_paused, is_current || session->is_paused, err);
}

static void mark_paused(Session *session, bool is_paused)
{
    LOCK_GUARD(session->mutex);

    session->is_paused = session->is_pausing = is_paused;
    session->is_resuming = false;
    session->kept_until_ms = clock_now_ms() + session_keep_ms(session);
    pthread_cond_broadcast(session->changed);
}

static int pause_alone(Session *session, Error *err)
{
    mark_paused(session, true);
    if (save(session, false, true, err) < 0) {
        mark_paused(session, false);
        return error_return(err);
    }
    session->is_unsaved = false;
    if (session->sandbox == SANDBOX_OPEN)
        tell_backend(session, CALL_PAUSE, &(Error){ 0 });
    return 0;
}

int session_pause(Session *session, bool keeps_variables, Error *err)
{
    session_begin_exclusive(session);

    int status = session->is_paused ? 1 : pause_alone(session, err);
    if (status >= 0 && !keeps_variables)
        drop_sandbox(session, "its session was paused, with only its files");
    session_end_exclusive(session);
    return status;
}

int session_pause_when_due(Session *session, Error *err)
{
    session_begin_exclusive(session);

    int status = session->is_paused ? 0 : pause_alone(session, err);
    session->is_unsaved = status < 0;
    session_end_exclusive(session);
    return status;
}

bool session_save_in_passing(Session *session)
{
    Error err;

    session_begin_exclusive(session);

    bool is_at_work = is_ready(session) && !session->has_ended;
    bool has_processes = process_table_may_have_any(session->processes);
    if (is_at_work && session_save(session, false, &err) < 0)
        config_notice(session->runner->config, "a session was not saved: %s", err.message);
    session_end_exclusive(session);
    return is_at_work && has_processes;
}

void session_move(Session *session)
{
    session_begin_exclusive(session);
    if (session_must_move(session))
        move_out(session);
    session_end_exclusive(session);
}

void session_close(Session *session, const char *reason)
{
    if (session->placement.lease)
        process_table_end_all(session->processes, reason);
    placement_release(&session->placement);
}
