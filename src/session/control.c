#include "session/control.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "session/document.h"
#include "session/lifecycle.h"

enum { SAVE_DELAY_MS = 10000 };

int control_pause(const SessionRef *ref, bool keeps_variables, Error *err)
{
    Session *session;

    if (sessions_enter(ref, false, &session, err) < 0)
        return error_return(err);

    int status = session_pause(session, keeps_variables, err);
    sessions_leave(ref->sessions, session);
    return status;
}

int control_resume(const SessionRef *ref, Error *err)
{
    AUTO(sessions_unuse) SessionUse use = { 0 };

    return sessions_use(ref, &use, err);
}

void control_save_soon(const SessionRef *ref)
{
    LOCK_GUARD(&ref->sessions->mutex);
    Session *session = sessions_find(ref);

    if (!session)
        return;

    uint64_t due_ms = clock_now_ms() + SAVE_DELAY_MS;
    if (session->save_due_ms && session->save_due_ms <= due_ms)
        return;
    session->save_due_ms = due_ms;
    pthread_cond_broadcast(session->changed);
}

static int set_time_left(Session *session, uint64_t ms, bool may_shorten, Error *err)
{
    uint64_t ceiling_ms = session->runner->config->session_lifetime_ms;
    LOCK_GUARD(session->mutex);
    uint64_t end_ms = clock_now_ms() + ms;
    uint64_t lifetime_ms =
        session->is_paused ? ms : session->lifetime_ms + end_ms - session->end_ms;

    if (!may_shorten && !session->is_paused && end_ms <= session->end_ms)
        return 0;
    if (lifetime_ms > ceiling_ms)
        return error_set(err, ERROR_INVALID, "a session can last %s in all (session-lifetime)",
                         quantity_format(ceiling_ms, UNIT_MS).text);
    session->lifetime_ms = MAX(lifetime_ms, MIN_SESSION_MS);
    session->end_ms = end_ms;
    pthread_cond_broadcast(session->changed);
    return 0;
}

/* A paused session may be put away at any time, so the store must have each change to it. */
static int leave_changed(const SessionRef *ref, Session *session, int status, Error *err)
{
    if (status >= 0 &&
        (session->is_paused || (session->is_saved && session->sandbox == SANDBOX_NONE))) {
        session_begin_exclusive(session);
        if (session->is_paused || session->sandbox == SANDBOX_NONE)
            status = session_save(session, true, err);
        session_end_exclusive(session);
    }
    sessions_leave(ref->sessions, session);
    return status;
}

int control_set_time_left(const SessionRef *ref, uint64_t ms, bool may_shorten, Error *err)
{
    Session *session;

    if (sessions_enter(ref, false, &session, err) < 0)
        return error_return(err);
    return leave_changed(ref, session, set_time_left(session, ms, may_shorten, err), err);
}

int control_set_keep_time(const SessionRef *ref, uint64_t ms, Error *err)
{
    Session *session;

    if (sessions_enter(ref, false, &session, err) < 0)
        return error_return(err);
    pthread_mutex_lock(session->mutex);
    session->keep_ms = ms;
    session->kept_until_ms = clock_now_ms() + session_keep_ms(session);
    pthread_cond_broadcast(session->changed);
    pthread_mutex_unlock(session->mutex);
    return leave_changed(ref, session, 0, err);
}

int control_edit_attachment(const SessionRef *ref,
                            int (*edit)(void *context, json_t *attachment, Error *err),
                            void *context, Error *err)
{
    Session *session;

    if (sessions_enter(ref, false, &session, err) < 0)
        return error_return(err);
    pthread_mutex_lock(session->mutex);
    int status = edit(context, session->attachment, err);
    pthread_mutex_unlock(session->mutex);
    return leave_changed(ref, session, status, err);
}

/* What is being copied, which does not change meanwhile. */
typedef struct Source {
    const SessionRef *ref;
    Session *session; /* NULL for a snapshot */
    SavedSession saved;
} Source;

static void source_close(Source *source)
{
    saved_session_free(&source->saved);
    if (!source->session)
        return;
    session_end_exclusive(source->session);
    sessions_leave(source->ref->sessions, TAKE_PTR(source->session));
}

static int source_open(Source *source, Error *err)
{
    const SessionRef *ref = source->ref;
    Session *session;
    int status = sessions_enter(ref, false, &session, err);

    if (status == 0) {
        session_begin_exclusive(source->session = session);
        status = session_save(session, session->sandbox == SANDBOX_NONE, err);
    } else if (status == -ERROR_BAD_REFERENCE) {
        status = 0;
    }
    if (status == 0)
        status = store_read_session(ref->sessions->runner->store, ref->tenant, &ref->id, NULL,
                                    &source->saved, err);
    if (status == -ERROR_NOT_FOUND ||
        (status == 0 && !source->session && !source->saved.is_snapshot))
        return session_fail_as_gone(err);
    return status;
}

static int save_copy(const Source *source, const SavedSession *copy, Error *err)
{
    const Runner *runner = source->ref->sessions->runner;

    if (store_save_session(runner->store, copy, NULL, &source->saved.id,
                           tenants_find(&runner->config->tenants, copy->tenant)->storage_bytes,
                           err) < 0)
        return error_wrap(err, "copy the session");
    return 0;
}

static void combine(const SessionOptions *own, bool has_own_network, const RunConfig *config,
                    SessionOptions *options)
{
    RunRequest *request = &options->request;

    options->idle_ms =
        own->idle_ms != LIMIT_UNSET ? own->idle_ms : MIN(options->idle_ms, config->session_idle_ms);
    options->lifetime_ms = own->lifetime_ms != LIMIT_UNSET
                               ? own->lifetime_ms
                               : MIN(options->lifetime_ms, config->session_lifetime_ms);
    options->on_idle = own->on_idle != ON_IDLE_UNSET ? own->on_idle : options->on_idle;
    options->follows_defaults = own->follows_defaults;
    options->alias = alloc_optional(own->alias);
    options->attachment = json_incref(own->attachment);
    for (size_t i = 0; i < own->request.env.count; i++)
        strlist_put_variable(&request->env, own->request.env.items[i]);
    if (!has_own_network)
        return;
    strlist_free(&request->allowed_hosts);
    strlist_free(&request->endpoints);
    strlist_extend(&request->allowed_hosts, &own->request.allowed_hosts);
    strlist_extend(&request->endpoints, &own->request.endpoints);
}

/* Its files may hold values that it has been given in place of its source's. */
static void inherit_secrets(const json_t *document, Session *session)
{
    AUTO(session_options_free) SessionOptions source = session_options_new();

    document_read_options(document, &source);
    for (size_t i = 0; i < source.request.env.count; i++)
        if (!strlist_has(&session->spec.env, source.request.env.items[i]))
            strlist_add(&session->spec.former_env, source.request.env.items[i]);
}

int control_fork(const SessionRef *ref, const SessionOptions *own, bool has_own_network,
                 json_t **ret_session, Error *err)
{
    AUTO(session_options_free) SessionOptions options = session_options_new();
    AUTO(source_close) Source source = { .ref = ref };
    Session *session;

    if (source_open(&source, err) < 0)
        return error_return(err);
    document_read_options(source.saved.document, &options);
    request_set_tenant(&options.request, ref->tenant);
    combine(own, has_own_network, ref->sessions->runner->config, &options);
    if (!(session = sessions_make(ref->sessions, &options, err)))
        return error_return(err);
    document_read_files(&source.saved, session);
    inherit_secrets(source.saved.document, session);

    AUTO(saved_session_free)
    SavedSession copy = document_from_session(session, session->saved_files, true);
    if (save_copy(&source, &copy, err) == 0)
        return sessions_add(ref->sessions, session, ret_session, err);
    sessions_discard(session);
    return error_return(err);
}

int control_snapshot(const SessionRef *ref, const char *alias, json_t *attachment, Id *ret_id,
                     Error *err)
{
    AUTO(source_close) Source source = { .ref = ref };

    if (source_open(&source, err) < 0)
        return error_return(err);

    SavedSession copy = source.saved;
    *ret_id = copy.id = id_new();
    copy.alias = alias ? sha256_of(bytes_of(alias)) : (Sha256){ "" };
    copy.is_snapshot = copy.is_current = true;
    copy.expires_ms = clock_unix_ms() + ref->sessions->runner->config->keep_sessions_ms;
    json_object_set(copy.document, "attachment", attachment ? attachment : json_null());
    return save_copy(&source, &copy, err);
}
