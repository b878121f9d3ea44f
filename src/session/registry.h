/*
 * The sessions that are in memory. One that has been saved may be only in the store, from where
 * whoever enters it loads it.
 *
 * A step enters its session, and leaves when it has been recorded. It holds the session's
 * `admitting` until it is in the queue, which then lets one step of a session work at a time. Only
 * that one uses the inputs and the snapshot, and it acquires the session first: see lifecycle.h.
 * Whoever changes a session holds `mutex`.
 */
#pragma once

#include "session/session.h"

typedef struct Sessions {
    Runner *runner;
    pthread_mutex_t loading; /* taken before `mutex` */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(SessionList, Session) list; /* the newest first */
    _Atomic uint64_t inherited_bytes;      /* of variables, in the steps that have entered */
    _Atomic uint64_t output_bytes;         /* that all processes' logs take */
    _Atomic uint64_t drained_ms;           /* unless 0, nobody waits for a process past this */

    /* See expiry.h. */
    pthread_t expiry_thread;
    bool has_expiry_thread;
    unsigned savers; /* threads that pause, move or save one */
    bool stopping;
} Sessions;

/* How a caller names a session. One that has ended, or is another tenant's, is ERROR_BAD_REFERENCE.
 */
typedef struct SessionRef {
    Sessions *sessions;
    const char *tenant;
    Id id;
} SessionRef;

void sessions_init(Sessions *sessions, Runner *runner);

/* Callers that wait for a process get a few seconds more. */
void sessions_drain(Sessions *sessions);
bool sessions_have_drained(const Sessions *sessions);

/* A session that is in no list yet, or NULL. It fails as runner_admit() does. */
Session *sessions_make(Sessions *sessions, const SessionOptions *options, Error *err);
void sessions_discard(Session *session);

/* Takes that over, and gives it as JSON. ERROR_BUSY when there are too many. */
int sessions_add(Sessions *sessions, Session *session, json_t **ret_session, Error *err);

/* Both of those. The sandbox is built for the first step or call. */
int sessions_create(Sessions *sessions, const SessionOptions *options, json_t **ret_session,
                    Error *err);

/* One that `will_resume` it needs room among the tenant's sessions. */
int sessions_enter(const SessionRef *ref, bool will_resume, Session **ret_session, Error *err);
void sessions_end(Sessions *sessions, Session *session);
void sessions_leave(Sessions *sessions, Session *session);

/* A session that has been entered and acquired. All zeroes is none. */
typedef struct SessionUse {
    Sessions *sessions;
    Session *session;
} SessionUse;

int sessions_use(const SessionRef *ref, SessionUse *ret_use, Error *err);
void sessions_unuse(SessionUse *use);

/* It has not been idle until now. */
void sessions_touch(const SessionRef *ref);

/* Cancels its steps, and returns when nothing is left of it. This takes a snapshot's id too. */
int sessions_delete(const SessionRef *ref, Error *err);

/* With the lock held: the one that has not ended, or NULL. */
Session *sessions_find(const SessionRef *ref);

/* Likewise with the lock held, which the last two may let go of for a while. */
void sessions_end_locked(Sessions *sessions, Session *session);
void sessions_leave_locked(Sessions *sessions, Session *session);
void sessions_end_from_outside(Sessions *sessions, Session *session); /* when not entered */

/* Those that are not paused; of all tenants, if that is NULL. */
uint64_t sessions_count(Sessions *sessions, const char *tenant);
