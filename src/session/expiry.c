#include "session/expiry.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "session/lifecycle.h"

enum { WORKER_LOOK_MS = 250, SAVE_PERIOD_MS = 60000 };

typedef enum SaveReason {
    SAVE_TO_PAUSE,
    SAVE_TO_MOVE,
    SAVE_IN_PASSING,
} SaveReason;

static uint64_t due_ms(const Session *session)
{
    uint64_t end_ms = session_end_ms(session);

    return session->save_due_ms ? MIN(session->save_due_ms, end_ms) : end_ms;
}

static Session *first_due(const Sessions *sessions)
{
    Session *first = NULL;

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link))
        if (!one->has_ended && !one->is_being_put_aside && (!first || due_ms(one) < due_ms(first)))
            first = one;
    return first;
}

typedef struct Saver {
    Sessions *sessions;
    Session *session;
    SaveReason reason;
} Saver;

/*
 * One that can't be paused gets another period of idleness, and another try. The other reasons
 * leave it as idle as it was.
 */
static void *put_aside(void *context)
{
    AUTO_FREE Saver *saver = context;
    Sessions *sessions = saver->sessions;
    Session *session = saver->session;
    bool is_last_try = session->is_unsaved;
    bool may_change = false;
    int status = 0;
    Error err;

    if (saver->reason == SAVE_TO_MOVE)
        session_move(session);
    else if (saver->reason == SAVE_IN_PASSING)
        may_change = session_save_in_passing(session);
    else if ((status = session_pause_when_due(session, &err)) < 0 && status != -ERROR_BAD_REFERENCE)
        config_notice(sessions->runner->config, "a session was not paused: %s", err.message);

    LOCK_GUARD(&sessions->mutex);
    if (!session->has_ended && (status == -ERROR_BAD_REFERENCE || (status < 0 && is_last_try))) {
        session->is_kept = true;
        sessions_end_locked(sessions, session);
    }
    if (may_change && !session->save_due_ms)
        session->save_due_ms = clock_now_ms() + SAVE_PERIOD_MS;
    session->is_being_put_aside = false;
    if (saver->reason != SAVE_TO_PAUSE && !session->has_ended)
        session->users--;
    else
        sessions_leave_locked(sessions, session);
    sessions->savers--;
    pthread_cond_broadcast(&sessions->changed);
    return NULL;
}

/* Saving takes a while, for which no other session's end must wait. */
static void start_putting_aside(Sessions *sessions, Session *session, SaveReason reason)
{
    Saver *saver = alloc_zeroed(sizeof(*saver));
    pthread_t thread;

    *saver = (Saver){ sessions, session, reason };
    session->users++;
    session->is_being_put_aside = true;
    sessions->savers++;
    if (reason == SAVE_IN_PASSING)
        session->save_due_ms = 0;
    if (reason == SAVE_TO_PAUSE)
        queue_cancel_session(&sessions->runner->queue, &session->id);
    if (pthread_create(&thread, NULL, put_aside, saver) == 0) {
        pthread_detach(thread);
        return;
    }
    pthread_mutex_unlock(&sessions->mutex);
    put_aside(saver);
    pthread_mutex_lock(&sessions->mutex);
}

/* One that is at work moves before its next step. */
static Session *first_to_move(const Sessions *sessions)
{
    Session *one = sessions->runner->backend->is_draining ? TAILQ_FIRST(&sessions->list) : NULL;

    while (one && (one->has_ended || one->users || !session_must_move(one)))
        one = TAILQ_NEXT(one, link);
    return one;
}

/* A step only ever puts its session's end off, so none needs to wake this. */
static void *expire_sessions(void *context)
{
    Sessions *sessions = context;
    bool has_workers = sessions->runner->backend->is_draining != NULL;
    LOCK_GUARD(&sessions->mutex);

    while (!sessions->stopping) {
        Session *moving = first_to_move(sessions);
        Session *first = first_due(sessions);
        uint64_t next_ms = first ? due_ms(first) : 0;

        if (moving)
            start_putting_aside(sessions, moving, SAVE_TO_MOVE);
        else if (!first)
            pthread_cond_wait(&sessions->changed, &sessions->mutex);
        else if (clock_now_ms() < next_ms)
            lock_wait_until(&sessions->changed, &sessions->mutex,
                            has_workers ? MIN(next_ms, clock_now_ms() + WORKER_LOOK_MS) : next_ms);
        else if (first->save_due_ms && first->save_due_ms == next_ms)
            start_putting_aside(sessions, first, SAVE_IN_PASSING);
        else if (first->pauses_when_idle && !first->is_paused)
            start_putting_aside(sessions, first, SAVE_TO_PAUSE);
        else
            sessions_end_from_outside(sessions, first);
    }
    return NULL;
}

/* If this fails, it still has whatever it was last saved with. */
static void save_at_stop(Session *session)
{
    Error err;

    session->is_stopping = true;
    session_begin_exclusive(session);
    if (!session->is_paused && session_save(session, true, &err) < 0)
        config_notice(session->runner->config, "a session was not kept: %s", err.message);
}

static void await_savers(Sessions *sessions)
{
    LOCK_GUARD(&sessions->mutex);

    while (sessions->savers)
        pthread_cond_wait(&sessions->changed, &sessions->mutex);
}

int expiry_start(Sessions *sessions, Error *err)
{
    if ((errno = pthread_create(&sessions->expiry_thread, NULL, expire_sessions, sessions)))
        return error_errno(err, "start a thread");
    sessions->has_expiry_thread = true;
    return 0;
}

void expiry_stop(Sessions *sessions, bool saves_them)
{
    bool are_kept = saves_them && session_can_be_saved(sessions->runner);

    pthread_mutex_lock(&sessions->mutex);
    sessions->stopping = true;
    pthread_cond_broadcast(&sessions->changed);
    pthread_mutex_unlock(&sessions->mutex);
    if (sessions->has_expiry_thread)
        pthread_join(sessions->expiry_thread, NULL);
    await_savers(sessions);

    for (Session *session; (session = TAILQ_LAST(&sessions->list, SessionList));) {
        if ((session->is_kept = are_kept))
            save_at_stop(session);

        LOCK_GUARD(&sessions->mutex);
        sessions_end_from_outside(sessions, session);
    }
}
