#include "session/session.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/path.h"
#include "model/request_json.h"
#include "model/result_json.h"

enum { MAX_FORMER_VALUES = 100 };

static const char *const on_idle_names[] = { "end", "pause", NULL };

SessionOptions session_options_new(void)
{
    return (SessionOptions){ request_new(), LIMIT_UNSET, LIMIT_UNSET, .on_idle = ON_IDLE_UNSET };
}

void session_options_free(SessionOptions *options)
{
    request_free(&options->request);
    free(options->alias);
    json_decref(options->attachment);
}

static int read_on_idle(const char *place, json_t *value, void *on_idle, Error *err)
{
    return field_enum(place, value, on_idle_names, on_idle, err);
}

static int parse_options(Bytes text, const Field *fields, SessionOptions *options, Error *err)
{
    json_auto_t *root = NULL;

    if (text.size == 0)
        return 0;
    if (json_parse_request(text, &root, err) < 0)
        return error_return(err);
    return field_object("", root, fields, options, err);
}

int session_options_parse(Bytes text, SessionOptions *options, Error *err)
{
    static const Field fields[] = {
        { "language", request_parse_field, offsetof(SessionOptions, request), false },
        { "environment", request_parse_field, offsetof(SessionOptions, request), false },
        { "limits", request_parse_field, offsetof(SessionOptions, request), false },
        { "layout", request_parse_field, offsetof(SessionOptions, request), false },
        { "env", request_parse_field, offsetof(SessionOptions, request), false },
        { "allowed_modules", request_parse_field, offsetof(SessionOptions, request), false },
        { "packages", request_parse_field, offsetof(SessionOptions, request), false },
        { "accept", request_parse_field, offsetof(SessionOptions, request), false },
        { "network", request_parse_field, offsetof(SessionOptions, request), false },
        { "user", request_parse_field, offsetof(SessionOptions, request), false },
        { "idle_ms", field_count, offsetof(SessionOptions, idle_ms), false },
        { "lifetime_ms", field_count, offsetof(SessionOptions, lifetime_ms), false },
        { "on_idle", read_on_idle, offsetof(SessionOptions, on_idle), false },
        { 0 },
    };

    return parse_options(text, fields, options, err);
}

int session_options_parse_for_fork(Bytes text, SessionOptions *options, Error *err)
{
    static const Field fields[] = {
        { "env", request_parse_field, offsetof(SessionOptions, request), false },
        { "idle_ms", field_count, offsetof(SessionOptions, idle_ms), false },
        { "lifetime_ms", field_count, offsetof(SessionOptions, lifetime_ms), false },
        { "on_idle", read_on_idle, offsetof(SessionOptions, on_idle), false },
        { 0 },
    };

    return parse_options(text, fields, options, err);
}

static int refuse_change(const char *field, Error *err)
{
    return error_set(err, ERROR_INVALID,
                     "%s is set when a session is created, and a step can't change it", field);
}

static int inherit_text(const char *field, char **own, const char *sessions, Error *err)
{
    if (*own)
        return sessions && strcmp(*own, sessions) != 0 ? refuse_change(field, err) : 0;
    *own = alloc_optional(sessions);
    return 0;
}

static int inherit_list(const char *field, StrList *own, const StrList *sessions, Error *err)
{
    AUTO_FREE char *asked = strlist_join(own, " ");
    AUTO_FREE char *given = strlist_join(sessions, " ");

    if (own->count)
        return strcmp(asked, given) == 0 ? 0 : refuse_change(field, err);
    strlist_extend(own, sessions);
    return 0;
}

static int inherit_limits(const Session *session, Limits *limits, Error *err)
{
    const SandboxLimits *fixed = &session->spec.limits.sandbox;
    SandboxLimits *own = &limits->sandbox;

    if (own->processes != LIMIT_UNSET && own->processes != fixed->processes)
        return refuse_change("limits.processes", err);
    if (own->disk_bytes != LIMIT_UNSET && own->disk_bytes != fixed->disk_bytes)
        return refuse_change("limits.disk_bytes", err);
    if (own->memory_bytes != LIMIT_UNSET && own->memory_bytes > fixed->memory_bytes)
        return error_set(err, ERROR_INVALID,
                         "limits.memory_bytes is above the %" PRIu64
                         " that the session was created with",
                         fixed->memory_bytes);

    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        if (limit_get(limits, spec) == LIMIT_UNSET)
            limit_set(limits, spec, limit_get(&session->given_limits, spec));
    return 0;
}

static void inherit_env(const ExecSpec *settings, ExecSpec *step)
{
    AUTO(strlist_free) StrList own = step->env;
    AUTO(strlist_free) StrList former = { 0 };

    step->env = (StrList){ 0 };
    strlist_extend(&step->env, &settings->env);
    for (size_t i = 0; i < own.count; i++)
        strlist_put_variable(&step->env, own.items[i]);

    strlist_extend(&former, &settings->former_env);
    for (size_t i = 0; i < settings->env.count; i++)
        if (strcmp(settings->env.items[i], step->env.items[i]) != 0)
            strlist_add(&former, settings->env.items[i]);
    for (size_t i = former.count - MIN(former.count, MAX_FORMER_VALUES); i < former.count; i++)
        strlist_add(&step->former_env, former.items[i]);
}

int session_complete_step(const Session *session, ExecSpec *step, Error *err)
{
    const ExecSpec *settings = &session->spec;

    if (step->working_dir)
        return error_set(err, ERROR_INVALID,
                         "a step can't have a working_dir; its code may change folder");
    if (step->layout != LAYOUT_UNSET && step->layout != settings->layout)
        return refuse_change("layout", err);
    if (inherit_text("environment", &step->environment, session->placement.env_info.name, err) <
            0 ||
        inherit_text("user", &step->user, settings->user, err) < 0 ||
        inherit_list("allowed_modules", &step->allowed_modules, &settings->allowed_modules, err) <
            0 ||
        inherit_list("network.allow", &step->allowed_hosts, &settings->allowed_hosts, err) < 0 ||
        inherit_list("network.endpoints", &step->endpoints, &settings->endpoints, err) < 0 ||
        inherit_limits(session, &step->limits, err) < 0)
        return error_return(err);

    inherit_env(settings, step);
    step->layout = settings->layout;
    if (step->language == LANGUAGE_UNSET) {
        step->language = settings->language;
        step->defined = defined_language_copy(&settings->defined);
    }
    strlist_extend(&step->session_packages, &settings->packages);
    step->accepts_source |= settings->accepts_source;
    step->session = settings;
    step->session_limits = settings->limits.sandbox;
    step->step = session->steps + 1;
    step->previous_run_id = session->last_run_id;
    return 0;
}

void session_note_variables(Session *session, const ExecSpec *step, bool are_lasting)
{
    ExecSpec *settings = &session->spec;

    strlist_free(&settings->former_env);
    strlist_extend(&settings->former_env, &step->former_env);
    for (size_t i = 0; i < step->env.count; i++) {
        const char *assignment = step->env.items[i];
        if (are_lasting)
            strlist_put_variable(&settings->env, assignment);
        else if (!strlist_has(&settings->env, assignment) &&
                 !strlist_has(&settings->former_env, assignment))
            strlist_add(&settings->former_env, assignment);
    }
}

void session_count_step(Session *session, const ExecSpec *step, const Id *run_id)
{
    session_note_variables(session, step, !step->scope.name);
    session->steps = step->step;
    session->last_run_id = *run_id;
}

static Input *find_input(const Session *session, const char *name)
{
    for (size_t i = 0; i < session->spec.input_count; i++)
        if (strcmp(session->spec.inputs[i].name, name) == 0)
            return &session->spec.inputs[i];
    return NULL;
}

static uint64_t copied_bytes(const Input *held)
{
    return held && held->kind == INPUT_SESSION_COPY ? held->bytes : 0;
}

/* Those that are not mounted take memory, which no limit of the sandbox counts. */
int session_check_inputs(const Session *session, const ExecSpec *step, Error *err)
{
    uint64_t bytes = 0;
    size_t count = session->spec.input_count + step->input_count;

    for (size_t i = 0; step->input_count && i < session->spec.input_count; i++)
        bytes += copied_bytes(&session->spec.inputs[i]);
    for (size_t i = 0; i < step->input_count; i++) {
        const Input *input = &step->inputs[i];
        const Input *old = find_input(session, input->name);

        bytes += (input_may_be_mounted(input, MIN_BOUND_INPUT_BYTES) ? 0 : input->bytes) -
                 copied_bytes(old);
        count -= old != NULL;
        for (size_t j = 0; !old && j < session->spec.input_count; j++)
            if (path_is_within(input->name, session->spec.inputs[j].name) ||
                path_is_within(session->spec.inputs[j].name, input->name))
                return error_set(err, ERROR_INPUT,
                                 "add the input %.200s: with the session's %.200s, one name would "
                                 "be both a file and a folder",
                                 input->name, session->spec.inputs[j].name);
    }
    if (count > MAX_INPUTS || bytes > session->spec.limits.sandbox.memory_bytes)
        return error_set(err, ERROR_INPUT,
                         "add the inputs: a session holds %d, and no more bytes of them than its "
                         "memory_bytes, but for uploads of 4 MiB or more",
                         MAX_INPUTS);
    return 0;
}

/* For later steps' checks, which read the session's own copy if it has one. */
static Input lasting_form(const Input *input)
{
    struct stat st;

    if (input_may_be_mounted(input, MIN_BOUND_INPUT_BYTES))
        return input_copy(input);

    bool is_download = input->kind == INPUT_URL;
    return (Input){
        .name = alloc_string(input->name),
        .kind = INPUT_SESSION_COPY,
        .bytes =
            is_download && stat(input_path(input), &st) == 0 ? (uint64_t)st.st_size : input->bytes,
        .sha256 = input->sha256,
        .file_id = is_download ? (Id){ "" } : input->file_id,
    };
}

void session_add_inputs(Session *session, ExecSpec *step)
{
    for (size_t i = 0; i < step->input_count; i++) {
        Input *place = find_input(session, step->inputs[i].name);
        if (place)
            input_free(place);
        else
            place = ARRAY_PUSH(session->spec.inputs, session->spec.input_count);
        *place = lasting_form(&step->inputs[i]);
        place->pin = TAKE_PTR(step->inputs[i].pin);
    }
}

static void drop_files(Session *session)
{
    inputs_free(TAKE_PTR(session->spec.inputs), session->spec.input_count);
    session->spec.input_count = 0;
    snapshot_free(&session->snapshot);
    store_discard_files(session->runner->store, &session->input_copies);
    stored_files_free(&session->input_copies);
    session->input_copies = (StoredFiles){ 0 };
}

void session_forget_files(Session *session)
{
    LOCK_GUARD(session->mutex);

    drop_files(session);
}

void session_touch(Session *session)
{
    LOCK_GUARD(session->mutex);

    session->idle_since_ms = clock_now_ms();
}

int session_call(Session *session, const SessionCall *call, CallReply *reply, Error *err)
{
    int status = session->placement.backend->call(session->placement.lease, call, reply, err);

    if (status == -ERROR_INTERRUPTED) {
        LOCK_GUARD(session->mutex);
        session->sandbox = SANDBOX_LOST;
        pthread_cond_broadcast(session->changed);
    }
    return status;
}

bool session_can_be_saved(const Runner *runner)
{
    return runner->config->keep_sessions_ms && store_retention(runner->store)->files_ms;
}

int session_check_saving(const Runner *runner, Error *err)
{
    if (session_can_be_saved(runner))
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "this service keeps no sessions (keep-sessions or keep-files is 0)");
}

uint64_t session_saved_ms(const Session *session)
{
    return (uint64_t)json_integer_value(json_object_get(session->saved_files, "saved_ms"));
}

uint64_t session_keep_ms(const Session *session)
{
    uint64_t ceiling_ms = session->runner->config->keep_sessions_ms;

    return session->keep_ms ? MIN(session->keep_ms, ceiling_ms) : ceiling_ms;
}

uint64_t session_end_ms(const Session *session)
{
    uint64_t idle_ms = session->users ? clock_now_ms() : session->idle_since_ms;

    if (session->sandbox == SANDBOX_LOST && !session->is_saved)
        return 0;
    if (session->is_unsaved)
        return idle_ms + session->runner->config->session_idle_ms;
    if (session->is_paused)
        return MAX(session->kept_until_ms, session->users ? idle_ms + MIN_SESSION_MS : 0);
    return MIN(session->end_ms, idle_ms + session->idle_ms);
}

json_t *session_to_json(const Session *session)
{
    const ExecSpec *settings = &session->spec;
    uint64_t now_ms = clock_now_ms();
    uint64_t left_ms = MAX(session_end_ms(session), now_ms) - now_ms;
    const char *status = session->is_paused && !session->is_pausing ? "paused"
                         : session->users                           ? "busy"
                                                                    : "idle";

    return json_pack("{ss ss ss ss ss so sI ss? so sI sI ss so so so so}", "session_id",
                     session->id.text, "status", status, "language", spec_language_name(settings),
                     "layout", layout_names[settings->layout], "environment", settings->environment,
                     "user", json_from_text(settings->user), "steps", (json_int_t)session->steps,
                     "last_run_id", session->steps ? session->last_run_id.text : NULL, "limits",
                     result_limits_to_json(&session->spec.limits), "idle_ms",
                     (json_int_t)session->idle_ms, "lifetime_ms", (json_int_t)session->lifetime_ms,
                     "on_idle", on_idle_names[session->pauses_when_idle], "created_at",
                     json_from_time(session->created_unix_ms), "saved_at",
                     json_from_time(session_saved_ms(session)), "files_as_of",
                     json_from_time(session->files_as_of_ms), "expires_at",
                     json_from_time(clock_unix_ms() + left_ms));
}

void session_free(Session *session)
{
    placement_release(&session->placement);
    drop_files(session);
    spec_free(&session->spec);
    json_decref(session->attachment);
    json_decref(session->saved_files);
    pthread_mutex_destroy(&session->admitting);
    free(session);
}
