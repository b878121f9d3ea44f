#include "session/registry.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "engine/fair_share.h"
#include "session/document.h"
#include "session/lifecycle.h"
#include "session/process_table.h"
#include "store/keys.h"

enum { DRAIN_MS = 5000 };

void sessions_init(Sessions *sessions, Runner *runner)
{
    *sessions = (Sessions){ runner, PTHREAD_MUTEX_INITIALIZER, .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&sessions->list);
}

/* A saved one stays in the store only if it `is_kept`. */
static void take_down(Session *session)
{
    Store *store = session->runner->store;
    Error err;

    session_close(session, session->is_kept ? "its session was put away" : "its session has ended");
    if (session->is_saved && session->is_kept)
        store_release_session(store, &session->id);
    else if (session->is_saved &&
             store_delete_session(store, session->spec.tenant, &session->id, &err) < 0)
        config_notice(session->runner->config, "a session was not removed: %s", err.message);
}

void sessions_discard(Session *session)
{
    process_table_free(session->processes);
    session_free(session);
}

/* The functions from here to sessions_drain() are called with the lock held. */

static bool belongs_to(const Session *session, const char *tenant)
{
    return !session->has_ended && (!tenant || strcmp(session->spec.tenant, tenant) == 0);
}

static Session *find_any(const Sessions *sessions, const Id *id)
{
    Session *session = TAILQ_FIRST(&sessions->list);

    while (session && strcmp(session->id.text, id->text) != 0)
        session = TAILQ_NEXT(session, link);
    return session;
}

/* One on its way out may be on its way to the store. */
Session *sessions_find(const SessionRef *ref)
{
    Sessions *sessions = ref->sessions;
    Session *session;

    while ((session = find_any(sessions, &ref->id)) && session->has_ended && session->is_saved)
        pthread_cond_wait(&sessions->changed, &sessions->mutex);
    return session && belongs_to(session, ref->tenant) ? session : NULL;
}

static uint64_t count(const Sessions *sessions, const char *tenant)
{
    uint64_t found = 0;

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link))
        found += belongs_to(one, tenant) && (!one->is_paused || one->is_resuming);
    return found;
}

void sessions_end_locked(Sessions *sessions, Session *session)
{
    session->has_ended = true;
    queue_cancel_session(&sessions->runner->queue, &session->id);
}

/* The last user of one that has ended takes it down, and lets go of the lock meanwhile. */
void sessions_leave_locked(Sessions *sessions, Session *session)
{
    if (session->users > 1 || !session->has_ended) {
        session->users--;
        session->is_resuming &= session->users > 0;
        session->idle_since_ms = clock_now_ms();
        return;
    }
    pthread_mutex_unlock(&sessions->mutex);
    take_down(session);
    pthread_mutex_lock(&sessions->mutex);

    TAILQ_REMOVE(&sessions->list, session, link);
    sessions_discard(session);
    pthread_cond_broadcast(&sessions->changed);
}

void sessions_end_from_outside(Sessions *sessions, Session *session)
{
    session->users++;
    sessions_end_locked(sessions, session);
    sessions_leave_locked(sessions, session);
}

void sessions_drain(Sessions *sessions)
{
    sessions->drained_ms = clock_now_ms() + DRAIN_MS;
}

bool sessions_have_drained(const Sessions *sessions)
{
    return sessions->drained_ms && clock_now_ms() >= sessions->drained_ms;
}

static int resolve_period(const char *field, uint64_t *period_ms, uint64_t ceiling_ms,
                          const char *setting, Error *err)
{
    if (*period_ms == LIMIT_UNSET)
        *period_ms = ceiling_ms;
    if (*period_ms < MIN_SESSION_MS || *period_ms > ceiling_ms)
        return error_set(err, ERROR_INVALID, "%s must be from %d to %" PRIu64 " (the setting %s)",
                         field, MIN_SESSION_MS, ceiling_ms, setting);
    return 0;
}

static int settle(Runner *runner, const RunRequest *request, Session *session, Error *err)
{
    uint64_t idle_ms = runner->config->session_idle_ms;
    uint64_t life_ms = runner->config->session_lifetime_ms;

    if (runner_settle(runner, request, &session->spec, err) < 0 ||
        resolve_period("idle_ms", &session->idle_ms, idle_ms, "session-idle", err) < 0 ||
        resolve_period("lifetime_ms", &session->lifetime_ms, life_ms, "session-lifetime", err) < 0)
        return error_return(err);
    session->end_ms = clock_now_ms() + session->lifetime_ms;
    return execute_reserve(runner->backend, &session->spec, NULL, &session->placement, err);
}

Session *sessions_make(Sessions *sessions, const SessionOptions *options, Error *err)
{
    Session *session = alloc_zeroed(sizeof(*session));

    *session = (Session){
        .id = id_new(),
        .runner = sessions->runner,
        .mutex = &sessions->mutex,
        .changed = &sessions->changed,
        .spec = spec_from_request(&options->request),
        .given_limits = options->request.limits,
        .idle_ms = options->idle_ms,
        .lifetime_ms = options->lifetime_ms,
        .pauses_when_idle =
            options->on_idle == ON_IDLE_PAUSE && session_can_be_saved(sessions->runner),
        .follows_defaults = options->follows_defaults,
        .alias = options->alias ? sha256_of(bytes_of(options->alias)) : (Sha256){ "" },
        .attachment = json_deep_copy(options->attachment),
        .created_unix_ms = clock_unix_ms(),
        .admitting = PTHREAD_MUTEX_INITIALIZER,
        .released = PTHREAD_COND_INITIALIZER,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .output_bytes = &sessions->output_bytes,
        .idle_since_ms = clock_now_ms(),
    };
    session->spec.kind = EXEC_STEP;
    session->processes = process_table_new(session);
    if (settle(sessions->runner, &options->request, session, err) < 0) {
        sessions_discard(session);
        return NULL;
    }
    return session;
}

static bool leaves_room(const Sessions *sessions, const char *tenant, uint64_t tenants)
{
    FairShare share = { sessions->runner->config->sessions, tenants, count(sessions, NULL),
                        .own = count(sessions, tenant) };
    AUTO(strlist_free) StrList seen = { 0 };

    for (Session *one = TAILQ_FIRST(&sessions->list); one && tenants > 1;
         one = TAILQ_NEXT(one, link)) {
        const char *other = one->spec.tenant;
        if (strcmp(other, tenant) == 0 || strlist_has(&seen, other))
            continue;
        strlist_add(&seen, other);
        share.others_kept += fair_share_kept(&share, count(sessions, other));
    }
    return fair_share_allows(&share);
}

/* A bound that the operator has set for a tenant takes the place of the default room for others. */
static int check_room(const Sessions *sessions, const char *tenant, Error *err)
{
    const RunConfig *config = sessions->runner->config;
    uint64_t quota = tenants_find(&config->tenants, tenant)->sessions;
    const StrList *others = &sessions->runner->config->tenants.with_jwt_keys;
    uint64_t tenants =
        quota == LIMIT_UNSET ? store_count_tenants(sessions->runner->store, others) : 1;

    if (count(sessions, tenant) >= quota)
        return error_set(err, ERROR_BUSY, "this tenant may have only %" PRIu64 " sessions at once",
                         quota);
    if (count(sessions, NULL) >= config->sessions)
        return error_set(err, ERROR_BUSY, "the service holds as many sessions as it may");
    if (!leaves_room(sessions, tenant, tenants))
        return error_set(err, ERROR_BUSY, "the sessions that are left are kept for other tenants");
    return 0;
}

/* While memory holds as many as it may, the one that was paused first is left to the store. */
static void put_one_away(Sessions *sessions)
{
    Session *first = NULL;
    uint64_t held = 0;

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link)) {
        held += !one->has_ended;
        if (one->is_paused && !one->users && (!first || one->kept_until_ms <= first->kept_until_ms))
            first = one;
    }
    if (!first || held < sessions->runner->config->sessions)
        return;
    first->is_kept = true;
    sessions_end_from_outside(sessions, first);
}

/* Whoever has it then has entered it. */
static int insert(Sessions *sessions, Session *session, Error *err)
{
    LOCK_GUARD(&sessions->mutex);

    put_one_away(sessions);
    if (!session->is_paused && check_room(sessions, session->spec.tenant, err) < 0)
        return error_return(err);
    session->users = 1;
    TAILQ_INSERT_HEAD(&sessions->list, session, link);
    pthread_cond_broadcast(&sessions->changed);
    return 0;
}

int sessions_add(Sessions *sessions, Session *session, json_t **ret_session, Error *err)
{
    if (insert(sessions, session, err) < 0) {
        take_down(session);
        sessions_discard(session);
        return error_return(err);
    }

    LOCK_GUARD(&sessions->mutex);
    session->users--;
    *ret_session = session_to_json(session);
    session->users++;
    sessions_leave_locked(sessions, session);
    return 0;
}

int sessions_create(Sessions *sessions, const SessionOptions *options, json_t **ret_session,
                    Error *err)
{
    Session *session = sessions_make(sessions, options, err);

    return session ? sessions_add(sessions, session, ret_session, err) : error_return(err);
}

/* The operator may have shortened its periods since. */
static int revive(Sessions *sessions, const SavedSession *saved, Session **ret_session, Error *err)
{
    const RunConfig *config = sessions->runner->config;
    AUTO(session_options_free) SessionOptions options = session_options_new();

    document_read_options(saved->document, &options);
    request_set_tenant(&options.request, saved->tenant);
    if (options.follows_defaults) {
        free(TAKE_PTR(options.request.environment));
        strlist_free(&options.request.allowed_hosts);
        runner_add_default_hosts(sessions->runner, &options.request);
        options.idle_ms = options.lifetime_ms = LIMIT_UNSET;
    }
    options.idle_ms = MIN(options.idle_ms, config->session_idle_ms);
    options.lifetime_ms = MIN(options.lifetime_ms, config->session_lifetime_ms);
    if (!(*ret_session = sessions_make(sessions, &options, err)))
        return error_wrap(err, "bring the session back");
    document_read_state(saved, *ret_session);
    if (insert(sessions, *ret_session, err) == 0)
        return 0;
    sessions_discard(*ret_session);
    return error_return(err);
}

static bool enter_if_there(const SessionRef *ref, Session **ret_session)
{
    LOCK_GUARD(&ref->sessions->mutex);

    if ((*ret_session = sessions_find(ref)))
        (*ret_session)->users++;
    return *ret_session;
}

static int load(const SessionRef *ref, Session **ret_session, Error *err)
{
    AUTO(saved_session_free) SavedSession saved = { 0 };
    Store *store = ref->sessions->runner->store;
    LOCK_GUARD(&ref->sessions->loading);

    if (enter_if_there(ref, ret_session))
        return 0;
    if (store_hold_session(store, ref->tenant, &ref->id, &saved, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? session_fail_as_gone(err) : error_return(err);
    if (revive(ref->sessions, &saved, ret_session, err) == 0)
        return 0;
    store_release_session(store, &ref->id);
    return error_return(err);
}

int sessions_enter(const SessionRef *ref, bool will_resume, Session **ret_session, Error *err)
{
    if (!enter_if_there(ref, ret_session) && load(ref, ret_session, err) < 0)
        return error_return(err);

    Session *session = *ret_session;
    LOCK_GUARD(&ref->sessions->mutex);

    if (!will_resume || !session->is_paused || session->is_resuming)
        return 0;
    if ((session->is_resuming = check_room(ref->sessions, ref->tenant, err) == 0))
        return 0;
    sessions_leave_locked(ref->sessions, session);
    return error_return(err);
}

void sessions_end(Sessions *sessions, Session *session)
{
    LOCK_GUARD(&sessions->mutex);

    sessions_end_locked(sessions, session);
}

void sessions_leave(Sessions *sessions, Session *session)
{
    LOCK_GUARD(&sessions->mutex);

    sessions_leave_locked(sessions, session);
}

int sessions_use(const SessionRef *ref, SessionUse *ret_use, Error *err)
{
    Session *session;

    if (sessions_enter(ref, true, &session, err) < 0)
        return error_return(err);
    if (session_acquire(session, NULL, CANCEL_NEVER, err) < 0) {
        sessions_leave(ref->sessions, session);
        return error_return(err);
    }
    *ret_use = (SessionUse){ ref->sessions, session };
    return 0;
}

void sessions_unuse(SessionUse *use)
{
    if (!use->session)
        return;
    session_release(use->session, false);
    sessions_leave(use->sessions, TAKE_PTR(use->session));
}

void sessions_touch(const SessionRef *ref)
{
    LOCK_GUARD(&ref->sessions->mutex);
    Session *session = find_any(ref->sessions, &ref->id);

    if (session && belongs_to(session, ref->tenant))
        session->idle_since_ms = clock_now_ms();
}

static bool end_if_there(const SessionRef *ref)
{
    Sessions *sessions = ref->sessions;
    LOCK_GUARD(&sessions->mutex);
    Session *session = sessions_find(ref);

    if (session)
        sessions_end_from_outside(sessions, session);
    while (session && find_any(sessions, &ref->id))
        pthread_cond_wait(&sessions->changed, &sessions->mutex);
    return session;
}

int sessions_delete(const SessionRef *ref, Error *err)
{
    if (end_if_there(ref))
        return 0;

    LOCK_GUARD(&ref->sessions->loading);
    if (end_if_there(ref) ||
        store_delete_session(ref->sessions->runner->store, ref->tenant, &ref->id, err) == 0)
        return 0;
    return err->kind == ERROR_NOT_FOUND ? session_fail_as_gone(err) : error_return(err);
}

uint64_t sessions_count(Sessions *sessions, const char *tenant)
{
    LOCK_GUARD(&sessions->mutex);

    return count(sessions, tenant);
}
