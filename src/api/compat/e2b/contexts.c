#include "api/compat/e2b/contexts.h"

#include <string.h>

#include "api/compat/e2b/registry.h"
#include "api/compat/e2b/routes.h"
#include "base/alloc.h"

enum { MAX_CONTEXTS = 64 };

/* By E2B's names. */
static const struct {
    const char *name;
    Language language;
} languages[] = {
    { "python", LANGUAGE_PYTHON }, { "javascript", LANGUAGE_JAVASCRIPT },
    { "js", LANGUAGE_JAVASCRIPT }, { "typescript", LANGUAGE_TYPESCRIPT },
    { "ts", LANGUAGE_TYPESCRIPT }, { "r", LANGUAGE_R },
    { "bash", LANGUAGE_BASH },
};

static int read_language(const json_t *body, Language *ret_language, Error *err)
{
    const json_t *value = json_object_get(body, "language");
    const char *name = json_is_absent(value) ? "python" : bytes_of(json_string_value(value)).data;

    for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
        *ret_language = languages[i].language;
        if (strcasecmp(name, languages[i].name) == 0)
            return 0;
    }
    return error_set(err, ERROR_INVALID,
                     "Cloche runs python, javascript, typescript, r and bash, and not \"%.40s\"",
                     name);
}

static json_t *new_context(Language language, const char *cwd, bool is_default)
{
    AUTO_FREE char *folder = e2b_registry_resolve_path(cwd);

    return json_pack("{ss ss so sb}", "id", id_new().text, "language",
                     language_spec(language)->name, "cwd", json_from_text(folder), "is_default",
                     is_default);
}

static json_t *contexts_of(const json_t *attachment)
{
    return json_object_get(attachment, "contexts");
}

static bool is_default(const json_t *context)
{
    return json_is_true(json_object_get(context, "is_default"));
}

void e2b_contexts_init(json_t *attachment, const json_t *source)
{
    json_t *contexts = source ? json_deep_copy(contexts_of(source))
                              : json_pack("[oo]", new_context(LANGUAGE_PYTHON, "", true),
                                          new_context(LANGUAGE_JAVASCRIPT, "", true));

    for (size_t i = 0; i < json_array_size(contexts); i++)
        json_object_del(json_array_get(contexts, i), "scope");
    json_object_set_new(attachment, "contexts", contexts);
}

static json_t *default_of(json_t *contexts, Language language)
{
    json_t *context;
    size_t i;

    json_array_foreach (contexts, i, context)
        if (is_default(context) &&
            strcmp(json_text_at(context, "language"), language_spec(language)->name) == 0)
            return context;
    context = new_context(language, "", true);
    json_array_append_new(contexts, context);
    return context;
}

/* Returns its index. */
static int find(const json_t *contexts, Bytes id, Error *err)
{
    for (size_t i = 0; i < json_array_size(contexts); i++)
        if (bytes_equal(id, json_text_at(json_array_get(contexts, i), "id")))
            return (int)i;
    return error_set(err, ERROR_NOT_FOUND, "the context was not found");
}

static int edit(const HttpRequest *http, int (*change)(void *, json_t *, Error *), void *argument,
                Error *err)
{
    SessionRef ref = http_session(http, &http->session_id);

    return control_edit_attachment(&ref, change, argument, err);
}

/* Node's own realm goes to the first default context that runs there. */
static const char *scope_of(json_t *attachment, json_t *context, Language language)
{
    if (!json_text_at(context, "scope")) {
        bool is_first = is_default(context) && language_spec(language)->kernel == KERNEL_NODE &&
                        !json_object_get(attachment, "has_had_javascript");
        json_object_set_new(context, "scope", json_string(is_first ? FIRST_SCOPE : id_new().text));
        if (is_first)
            json_object_set_new(attachment, "has_had_javascript", json_true());
    }
    return json_text_at(context, "scope");
}

typedef struct Choice {
    const json_t *body;
    RunRequest *step;
} Choice;

static int choose(void *argument, json_t *attachment, Error *err)
{
    const Choice *choice = argument;
    const json_t *id = json_object_get(choice->body, "context_id");
    json_t *contexts = contexts_of(attachment);
    RunRequest *step = choice->step;
    json_t *context = NULL;

    if (!json_is_absent(id)) {
        int index = find(contexts, bytes_of(json_string_value(id)), err);
        if (index < 0)
            return index;
        context = json_array_get(contexts, (size_t)index);
    }
    if (read_language(context ? context : choice->body, &step->language, err) < 0)
        return error_return(err);
    if (!context)
        context = default_of(contexts, step->language);

    step->scope.name = alloc_string(scope_of(attachment, context, step->language));
    step->scope.folder = alloc_string(json_text_at(context, "cwd"));
    for (size_t i = 0; i < json_array_size(contexts); i++) {
        const char *scope = json_text_at(json_array_get(contexts, i), "scope");
        if (scope)
            strlist_add(&step->scope.living, scope);
    }
    return 0;
}

int e2b_choose_context(const HttpRequest *http, const json_t *body, RunRequest *step, Error *err)
{
    return edit(http, choose, &(Choice){ body, step }, err);
}

static json_t *describe(const json_t *context)
{
    return json_pack("{ss ss ss}", "id", json_text_at(context, "id"), "language",
                     json_text_at(context, "language"), "cwd", json_text_at(context, "cwd"));
}

static int add(void *context, json_t *attachment, Error *err)
{
    if (json_array_size(contexts_of(attachment)) >= MAX_CONTEXTS)
        return error_set(err, ERROR_CONFLICT, "a sandbox holds at most %d contexts", MAX_CONTEXTS);
    json_array_append_new(contexts_of(attachment), json_deep_copy(context));
    return 0;
}

Reply e2b_create_context(HttpRequest *http)
{
    json_auto_t *body = NULL;
    Language language;
    Error err;

    if (e2b_parse_body(http, &body, &err) < 0 ||
        request_check_label("cwd", bytes_of(json_text_at(body, "cwd")), &err) < 0 ||
        read_language(body, &language, &err) < 0)
        return http_fail(http, &err);

    json_auto_t *context = new_context(language, bytes_of(json_text_at(body, "cwd")).data, false);
    return edit(http, add, context, &err) < 0
               ? http_fail(http, &err)
               : http_send_json(http, MHD_HTTP_OK, describe(context));
}

Reply e2b_list_contexts(HttpRequest *http)
{
    AUTO(session_entry_free) SessionEntry sandbox = { 0 };
    SessionRef ref = http_session(http, &http->session_id);
    Error err;

    if (directory_find(&ref, &sandbox, &err) < 0)
        return http_fail(http, &err);

    const json_t *contexts = contexts_of(sandbox.attachment);
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(contexts); i++)
        json_array_append_new(list, describe(json_array_get(contexts, i)));
    return http_send_json(http, MHD_HTTP_OK, list);
}

typedef struct Reset {
    Bytes id;
    bool removes_context;
} Reset;

/* Its variables go at the next step in its language. */
static int drop_scope(void *argument, json_t *attachment, Error *err)
{
    const Reset *reset = argument;
    json_t *contexts = contexts_of(attachment);
    int index = find(contexts, reset->id, err);

    if (index < 0)
        return index;
    if (reset->removes_context)
        json_array_remove(contexts, (size_t)index);
    else
        json_object_del(json_array_get(contexts, (size_t)index), "scope");
    return 0;
}

static Reply reset_context(HttpRequest *http, bool removes_context)
{
    Bytes rest = bytes_skip(bytes_of(http->path), strlen("/contexts/"));
    Reset reset = { bytes_split(&rest, '/'), removes_context };
    Error err;

    return edit(http, drop_scope, &reset, &err) < 0 ? http_fail(http, &err)
                                                    : http_send_nothing(http);
}

Reply e2b_restart_context(HttpRequest *http)
{
    return reset_context(http, false);
}

Reply e2b_remove_context(HttpRequest *http)
{
    return reset_context(http, true);
}
