#include "session/document.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/field.h"

static uint64_t number_at(const json_t *document, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(document, key));
}

static bool flag_at(const json_t *document, const char *key)
{
    return json_is_true(json_object_get(document, key));
}

static void add_list_at(const json_t *document, const char *key, StrList *list)
{
    field_list(key, json_object_get(document, key), list, &(Error){ 0 });
}

static uint64_t to_unix_ms(uint64_t monotonic_ms)
{
    return clock_unix_ms() + (uint64_t)MAX((int64_t)(monotonic_ms - clock_now_ms()), 0);
}

static uint64_t to_monotonic_ms(uint64_t unix_ms)
{
    return clock_now_ms() + (uint64_t)MAX((int64_t)(unix_ms - clock_unix_ms()), 0);
}

/* One that is unset is -1, and one that is as high as it may be -2. */
static json_t *limits_to_json(const Limits *limits)
{
    json_t *object = json_object();

    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        json_object_set_new(object, spec->name, json_integer((json_int_t)limit_get(limits, spec)));
    return object;
}

static json_t *options_to_json(const Session *session)
{
    const ExecSpec *spec = &session->spec;

    return json_pack(
        "{ss ss ss so so so so sb so so ss? sI sI sb sb}", "language", spec_language_name(spec),
        "environment", spec->environment, "layout", layout_names[spec->layout], "limits",
        limits_to_json(&session->given_limits), "env", json_from_list(&spec->env),
        "allowed_modules", json_from_list(&spec->allowed_modules), "packages",
        json_from_list(&spec->packages), "accepts_source", spec->accepts_source, "allowed_hosts",
        json_from_list(&spec->allowed_hosts), "endpoints", json_from_list(&spec->endpoints), "user",
        spec->user, "idle_ms", (json_int_t)session->idle_ms, "lifetime_ms",
        (json_int_t)session->lifetime_ms, "pauses_when_idle", session->pauses_when_idle,
        "follows_defaults", session->follows_defaults);
}

/* A session that is being saved is not idle, but it would be from now. */
SavedSession document_from_session(const Session *session, json_t *files, bool is_current)
{
    uint64_t keep_ms = session_keep_ms(session);
    uint64_t idle_since_ms = session->is_stopping ? session->idle_since_ms : clock_now_ms();
    uint64_t idle_end_ms = to_unix_ms(idle_since_ms + session->idle_ms);
    uint64_t end_ms = to_unix_ms(session->end_ms);
    uint64_t next_ms = MIN(end_ms, idle_end_ms);
    SavedSession saved = { session->id, .alias = session->alias, .is_current = is_current,
                           .is_held = true };

    memcpy(saved.tenant, session->spec.tenant, sizeof(saved.tenant));
    saved.expires_ms = session->is_paused ? to_unix_ms(session->kept_until_ms)
                       : !is_current      ? end_ms + keep_ms
                                          : next_ms + (session->pauses_when_idle ? keep_ms : 0);
    saved.document =
        json_pack("{so so so? sO? so sI ss sI sI sI sb sI}", "options", options_to_json(session),
                  "former_env", json_from_list(&session->spec.former_env), "attachment",
                  json_deep_copy(session->attachment), "files", files, "description",
                  session_to_json(session), "steps", (json_int_t)session->steps, "last_run_id",
                  session->last_run_id.text, "created_ms", (json_int_t)session->created_unix_ms,
                  "end_ms", (json_int_t)end_ms, "idle_end_ms", (json_int_t)idle_end_ms, "is_paused",
                  session->is_paused, "files_as_of_ms", (json_int_t)session->files_as_of_ms);
    json_object_set_new(saved.document, "keep_ms", json_integer((json_int_t)session->keep_ms));
    return saved;
}

void document_read_options(const json_t *document, SessionOptions *options)
{
    const json_t *saved = json_object_get(document, "options");
    const json_t *limits = json_object_get(saved, "limits");
    RunRequest *request = &options->request;

    request_set_language(request, bytes_of(json_text_at(saved, "language")).data);
    request->environment = alloc_optional(json_text_at(saved, "environment"));
    request->layout =
        bytes_equal(bytes_of(json_text_at(saved, "layout")), layout_names[LAYOUT_FLAT])
            ? LAYOUT_FLAT
            : LAYOUT_FOLDERS;
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        if (json_object_get(limits, spec->name))
            limit_set(&request->limits, spec, number_at(limits, spec->name));
    add_list_at(saved, "env", &request->env);
    add_list_at(saved, "allowed_modules", &request->allowed_modules);
    add_list_at(saved, "packages", &request->packages);
    add_list_at(saved, "allowed_hosts", &request->allowed_hosts);
    add_list_at(saved, "endpoints", &request->endpoints);
    request->accepts_source = flag_at(saved, "accepts_source");
    request->user = alloc_optional(json_text_at(saved, "user"));
    options->idle_ms = number_at(saved, "idle_ms");
    options->lifetime_ms = number_at(saved, "lifetime_ms");
    options->on_idle = flag_at(saved, "pauses_when_idle") ? ON_IDLE_PAUSE : ON_IDLE_END;
    options->follows_defaults = flag_at(saved, "follows_defaults");
}

static uint64_t next_end_ms(const json_t *document)
{
    return MIN(number_at(document, "end_ms"), number_at(document, "idle_end_ms"));
}

/* One that is still there after its time was to pause then. So is one that outlasted a crash. */
static bool is_paused(const SavedSession *saved)
{
    return !saved->is_current || flag_at(saved->document, "is_paused") ||
           next_end_ms(saved->document) <= clock_unix_ms();
}

void document_read_files(const SavedSession *saved, Session *session)
{
    json_t *files = json_object_get(saved->document, "files");

    add_list_at(saved->document, "former_env", &session->spec.former_env);
    session->saved_files = json_is_object(files) ? json_deep_copy(files) : NULL;
    session->files_as_of_ms = number_at(saved->document, "files_as_of_ms");
    session->is_saved = session->has_lost_variables = true;
}

void document_read_state(const SavedSession *saved, Session *session)
{
    const json_t *document = saved->document;

    document_read_files(saved, session);
    session->id = saved->id;
    session->alias = saved->alias;
    session->attachment = json_deep_copy(json_object_get(document, "attachment"));
    session->keep_ms = number_at(document, "keep_ms");
    session->steps = number_at(document, "steps");
    id_parse(bytes_of(json_text_at(document, "last_run_id")).data, &session->last_run_id);
    session->created_unix_ms = number_at(document, "created_ms");
    session->end_ms = to_monotonic_ms(number_at(document, "end_ms"));
    session->is_paused = is_paused(saved);
    session->kept_until_ms = to_monotonic_ms(saved->expires_ms);
    if (!saved->is_current)
        session->files_as_of_ms = session_saved_ms(session);
}

json_t *document_describe(const SavedSession *saved)
{
    json_t *description = json_deep_copy(json_object_get(saved->document, "description"));
    uint64_t saved_ms = number_at(json_object_get(saved->document, "files"), "saved_ms");
    bool paused = is_paused(saved);

    json_object_update_new(
        description,
        json_pack("{ss so so}", "status", paused ? "paused" : "idle", "expires_at",
                  json_from_time(paused ? saved->expires_ms : next_end_ms(saved->document)),
                  "saved_at", json_from_time(saved_ms)));
    if (!saved->is_current)
        json_object_set_new(description, "files_as_of", json_from_time(saved_ms));
    return description;
}
