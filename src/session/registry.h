/*
 * The sessions that are alive, and a thread that ends each when its time is up.
 *
 * A step enters its session, and leaves when it has been recorded. It holds the session's
 * `admitting` until it is in the queue, which then lets one step of a session work at a time. Only
 * that one uses the lease, the inputs and the snapshot. Whoever changes a session holds `mutex`.
 */
#pragma once

#include "runner/runner.h"
#include "session/session.h"

typedef struct Sessions {
    Runner *runner;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, Session) list;       /* the newest first */
    _Atomic uint64_t inherited_bytes; /* of variables, in the steps that have entered */
    pthread_t expiry_thread;
    bool has_expiry_thread;
    bool stopping;
} Sessions;

void sessions_init(Sessions *sessions, Runner *runner);

/* Ends them all. No step may be under way. */
void sessions_destroy(Sessions *sessions);

/*
 * Gives the session as JSON. It fails as runner_admit() does, and with ERROR_BUSY when there are
 * too many. The sandbox is built for the first step.
 */
int sessions_create(Sessions *sessions, const SessionOptions *options, json_t **ret_session,
                    Error *err);

/* Each of these fails with ERROR_BAD_REFERENCE for one that has ended, or is another tenant's. */
int sessions_describe(Sessions *sessions, const char *tenant, const Id *id,
                      json_t *(*describe)(const Session *), json_t **ret_json, Error *err);
int sessions_enter(Sessions *sessions, const char *tenant, const Id *id, Session **ret_session,
                   Error *err);

/* It then ends `ms` from now, unless it idles out first. ERROR_INVALID past the ceiling. */
int sessions_set_time_left(Sessions *sessions, const char *tenant, const Id *id, uint64_t ms,
                           bool may_shorten, Error *err);

/* Cancels its steps, and returns when nothing is left of it. */
int sessions_delete(Sessions *sessions, const char *tenant, const Id *id, Error *err);

/* For a step that has entered. */
void sessions_end(Sessions *sessions, Session *session);
void sessions_leave(Sessions *sessions, Session *session);

bool sessions_has(Sessions *sessions, const char *tenant, const Id *id);
json_t *sessions_list(Sessions *sessions, const char *tenant);

/* Of all tenants, if that is NULL. */
uint64_t sessions_count(Sessions *sessions, const char *tenant);
