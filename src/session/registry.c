#include "session/registry.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "engine/fair_share.h"
#include "runner/runner_internal.h"
#include "store/keys.h"

void sessions_init(Sessions *sessions, Runner *runner)
{
    *sessions = (Sessions){ runner, .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER };
    TAILQ_INIT(&sessions->list);
}

/* The functions from here to expire_sessions() are called with the lock held. */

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

static int find(const Sessions *sessions, const char *tenant, const Id *id, Session **ret_session,
                Error *err)
{
    *ret_session = find_any(sessions, id);
    if (!*ret_session || !belongs_to(*ret_session, tenant))
        return error_set(err, ERROR_BAD_REFERENCE,
                         "there is no such session: it may have expired, been deleted or been "
                         "lost, and its variables and files with it");
    return 0;
}

static uint64_t count(const Sessions *sessions, const char *tenant)
{
    uint64_t found = 0;

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link))
        found += belongs_to(one, tenant);
    return found;
}

static void end(Sessions *sessions, Session *session)
{
    session->has_ended = true;
    queue_cancel_session(&sessions->runner->queue, &session->id);
}

/* The last user of one that has ended takes it down, and lets go of the lock meanwhile. */
static void leave(Sessions *sessions, Session *session)
{
    if (session->users > 1 || !session->has_ended) {
        session->users--;
        session->idle_since_ms = clock_now_ms();
        return;
    }
    pthread_mutex_unlock(&sessions->mutex);
    placement_release(&session->placement);
    pthread_mutex_lock(&sessions->mutex);

    TAILQ_REMOVE(&sessions->list, session, link);
    session_free(session);
    pthread_cond_broadcast(&sessions->changed);
}

static void end_from_outside(Sessions *sessions, Session *session)
{
    session->users++;
    end(sessions, session);
    leave(sessions, session);
}

static Session *first_to_end(const Sessions *sessions)
{
    Session *first = NULL;

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link))
        if (!one->has_ended && (!first || session_end_ms(one) < session_end_ms(first)))
            first = one;
    return first;
}

/* A step only ever puts its session's end off, so none needs to wake this. */
static void *expire_sessions(void *context)
{
    Sessions *sessions = context;
    LOCK_GUARD(&sessions->mutex);

    while (!sessions->stopping) {
        Session *first = first_to_end(sessions);
        uint64_t end_ms = first ? session_end_ms(first) : 0;
        struct timespec until = { (time_t)(end_ms / 1000), (long)(end_ms % 1000) * 1000000 };

        if (!first)
            pthread_cond_wait(&sessions->changed, &sessions->mutex);
        else if (clock_now_ms() < end_ms)
            pthread_cond_clockwait(&sessions->changed, &sessions->mutex, CLOCK_MONOTONIC, &until);
        else
            end_from_outside(sessions, first);
    }
    return NULL;
}

void sessions_destroy(Sessions *sessions)
{
    pthread_mutex_lock(&sessions->mutex);
    sessions->stopping = true;
    pthread_cond_broadcast(&sessions->changed);
    for (Session *session; (session = first_to_end(sessions));)
        end_from_outside(sessions, session);
    pthread_mutex_unlock(&sessions->mutex);

    if (sessions->has_expiry_thread)
        pthread_join(sessions->expiry_thread, NULL);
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
    return execute_reserve(runner->backend, &session->spec, NULL, &session->placement, err);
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
static int add(Sessions *sessions, Session *session, json_t **ret_session, Error *err)
{
    const RunConfig *config = sessions->runner->config;
    const char *tenant = session->spec.tenant;
    uint64_t quota = tenants_find(&config->tenants, tenant)->sessions;
    uint64_t tenants = quota == LIMIT_UNSET ? store_count_tenants(sessions->runner->store) : 1;
    LOCK_GUARD(&sessions->mutex);

    if (count(sessions, tenant) >= quota)
        return error_set(err, ERROR_BUSY, "this tenant may have only %" PRIu64 " sessions at once",
                         quota);
    if (count(sessions, NULL) >= config->sessions)
        return error_set(err, ERROR_BUSY, "the service holds as many sessions as it may");
    if (!leaves_room(sessions, tenant, tenants))
        return error_set(err, ERROR_BUSY, "the sessions that are left are kept for other tenants");
    if (!sessions->has_expiry_thread &&
        (errno = pthread_create(&sessions->expiry_thread, NULL, expire_sessions, sessions)))
        return error_errno(err, "start a thread");

    sessions->has_expiry_thread = true;
    TAILQ_INSERT_HEAD(&sessions->list, session, link);
    pthread_cond_broadcast(&sessions->changed);
    *ret_session = session_to_json(session);
    return 0;
}

int sessions_create(Sessions *sessions, const SessionOptions *options, json_t **ret_session,
                    Error *err)
{
    Session *session = alloc_zeroed(sizeof(*session));

    *session = (Session){
        .id = id_new(),
        .spec = spec_from_request(&options->request),
        .given_limits = options->request.limits,
        .idle_ms = options->idle_ms,
        .lifetime_ms = options->lifetime_ms,
        .created_unix_ms = clock_unix_ms(),
        .created_ms = clock_now_ms(),
        .admitting = PTHREAD_MUTEX_INITIALIZER,
        .idle_since_ms = clock_now_ms(),
    };
    session->spec.kind = EXEC_STEP;
    if (settle(sessions->runner, &options->request, session, err) == 0 &&
        add(sessions, session, ret_session, err) == 0)
        return 0;
    session_free(session);
    return error_return(err);
}

int sessions_describe(Sessions *sessions, const char *tenant, const Id *id,
                      json_t *(*describe)(const Session *), json_t **ret_json, Error *err)
{
    LOCK_GUARD(&sessions->mutex);
    Session *session;

    if (find(sessions, tenant, id, &session, err) < 0)
        return error_return(err);
    *ret_json = describe(session);
    return 0;
}

int sessions_enter(Sessions *sessions, const char *tenant, const Id *id, Session **ret_session,
                   Error *err)
{
    LOCK_GUARD(&sessions->mutex);

    if (find(sessions, tenant, id, ret_session, err) < 0)
        return error_return(err);
    (*ret_session)->users++;
    return 0;
}

int sessions_set_time_left(Sessions *sessions, const char *tenant, const Id *id, uint64_t ms,
                           bool may_shorten, Error *err)
{
    uint64_t ceiling_ms = sessions->runner->config->session_lifetime_ms;
    LOCK_GUARD(&sessions->mutex);
    Session *session;

    if (find(sessions, tenant, id, &session, err) < 0)
        return error_return(err);

    uint64_t lifetime_ms = clock_now_ms() - session->created_ms + ms;
    if (!may_shorten && lifetime_ms <= session->lifetime_ms)
        return 0;
    if (lifetime_ms > ceiling_ms)
        return error_set(err, ERROR_INVALID, "a session can last %s in all (session-lifetime)",
                         quantity_format(ceiling_ms, UNIT_MS).text);
    session->lifetime_ms = lifetime_ms;
    pthread_cond_broadcast(&sessions->changed);
    return 0;
}

int sessions_delete(Sessions *sessions, const char *tenant, const Id *id, Error *err)
{
    LOCK_GUARD(&sessions->mutex);
    Session *session;

    if (find(sessions, tenant, id, &session, err) < 0)
        return error_return(err);
    end_from_outside(sessions, session);
    while (find_any(sessions, id))
        pthread_cond_wait(&sessions->changed, &sessions->mutex);
    return 0;
}

void sessions_end(Sessions *sessions, Session *session)
{
    LOCK_GUARD(&sessions->mutex);

    end(sessions, session);
}

void sessions_leave(Sessions *sessions, Session *session)
{
    LOCK_GUARD(&sessions->mutex);

    leave(sessions, session);
}

bool sessions_has(Sessions *sessions, const char *tenant, const Id *id)
{
    LOCK_GUARD(&sessions->mutex);
    const Session *session = find_any(sessions, id);

    return session && belongs_to(session, tenant);
}

json_t *sessions_list(Sessions *sessions, const char *tenant)
{
    LOCK_GUARD(&sessions->mutex);
    json_t *list = json_array();

    for (Session *one = TAILQ_FIRST(&sessions->list); one; one = TAILQ_NEXT(one, link))
        if (belongs_to(one, tenant))
            json_array_append_new(list, session_to_json(one));
    return json_pack("{so}", "sessions", list);
}

uint64_t sessions_count(Sessions *sessions, const char *tenant)
{
    LOCK_GUARD(&sessions->mutex);

    return count(sessions, tenant);
}
