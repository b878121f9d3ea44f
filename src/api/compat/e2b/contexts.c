#include "api/compat/e2b/contexts.h"

#include <string.h>

#include "api/compat/e2b/registry.h"
#include "api/compat/e2b/routes.h"
#include "base/alloc.h"
#include "base/lock.h"

enum { MAX_CONTEXTS = 64 };

/* By E2B's names. */
static const struct {
    const char *name;
    Language language;
} languages[] = {
    { "python", LANGUAGE_PYTHON },
    { "javascript", LANGUAGE_JAVASCRIPT },
    { "js", LANGUAGE_JAVASCRIPT },
    { "bash", LANGUAGE_BASH },
};

static unsigned read_language(const json_t *body, Language *ret_language, Error *err)
{
    const json_t *value = json_object_get(body, "language");
    const char *name = json_is_absent(value) ? "python" : bytes_of(json_string_value(value)).data;

    for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
        *ret_language = languages[i].language;
        if (strcasecmp(name, languages[i].name) == 0)
            return MHD_HTTP_OK;
    }
    error_format(err, ERROR_UNSUPPORTED, 0,
                 "Cloche runs python, javascript and bash, and not \"%.40s\"", name);
    return MHD_HTTP_BAD_REQUEST;
}

static Context *add(Box *box, Language language, const char *folder, bool is_default)
{
    Context *context = ARRAY_PUSH(box->contexts, box->context_count);

    *context = (Context){ id_new(), id_new(), language, boxes_resolve_path(folder), is_default };
    return context;
}

static Context *default_of(Box *box, Language language)
{
    for (size_t i = 0; i < box->context_count; i++)
        if (box->contexts[i].is_default && box->contexts[i].language == language)
            return &box->contexts[i];

    Context *context = add(box, language, "", true);
    bool is_node = language_spec(language)->kernel == KERNEL_NODE;
    if (is_node && !box->has_had_javascript)
        context->scope = (Id){ FIRST_SCOPE };
    box->has_had_javascript |= is_node;
    return context;
}

static unsigned find_box(const Exchange *exchange, Box **ret_box, Error *err)
{
    *ret_box = boxes_find(exchange, exchange->box_id.text);
    return *ret_box ? MHD_HTTP_OK : e2b_status_of(MHD_HTTP_NOT_FOUND, err);
}

static unsigned find(const Box *box, Bytes id, Context **ret_context, Error *err)
{
    for (size_t i = 0; i < box->context_count; i++) {
        *ret_context = &box->contexts[i];
        if (bytes_equal(id, (*ret_context)->id.text))
            return MHD_HTTP_OK;
    }
    error_format(err, ERROR_NOT_FOUND, 0, "there is no such context");
    return MHD_HTTP_NOT_FOUND;
}

unsigned contexts_choose(const Exchange *exchange, const json_t *body, RunRequest *step, Error *err)
{
    const json_t *id = json_object_get(body, "context_id");
    LOCK_GUARD(&exchange->boxes->mutex);
    Context *context = NULL;
    Box *box;

    unsigned status = find_box(exchange, &box, err);
    if (status == MHD_HTTP_OK)
        status = json_is_absent(id) ? read_language(body, &step->language, err)
                                    : find(box, bytes_of(json_string_value(id)), &context, err);
    if (status != MHD_HTTP_OK)
        return status;

    if (!context)
        context = default_of(box, step->language);
    step->language = context->language;
    step->scope.name = alloc_string(context->scope.text);
    step->scope.folder = alloc_string(context->folder);
    for (size_t i = 0; i < box->context_count; i++)
        strlist_add(&step->scope.living, box->contexts[i].scope.text);
    return MHD_HTTP_OK;
}

static json_t *to_json(const Context *context)
{
    return json_pack("{ss ss so}", "id", context->id.text, "language",
                     language_spec(context->language)->name, "cwd",
                     json_from_text(context->folder));
}

Reply e2b_create_context(Exchange *exchange)
{
    json_auto_t *body = NULL;
    Language language;
    Error err;
    Box *box;

    if (e2b_parse_body(exchange, &body, &err) < 0 ||
        request_check_label("cwd", bytes_of(json_text_at(body, "cwd")), &err) < 0)
        return exchange_refuse(exchange, MHD_HTTP_BAD_REQUEST, err.message);

    LOCK_GUARD(&exchange->boxes->mutex);
    unsigned status = read_language(body, &language, &err);
    if (status != MHD_HTTP_OK || (status = find_box(exchange, &box, &err)) != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);
    if (box->context_count >= MAX_CONTEXTS)
        return exchange_refuse(exchange, MHD_HTTP_CONFLICT, "a sandbox holds at most 64 contexts");
    return exchange_send_json(
        exchange, MHD_HTTP_OK,
        to_json(add(box, language, bytes_of(json_text_at(body, "cwd")).data, false)));
}

Reply e2b_list_contexts(Exchange *exchange)
{
    LOCK_GUARD(&exchange->boxes->mutex);
    Error err;
    Box *box;

    unsigned status = find_box(exchange, &box, &err);
    if (status != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);

    json_t *list = json_array();
    default_of(box, LANGUAGE_PYTHON);
    for (size_t i = 0; i < box->context_count; i++)
        json_array_append_new(list, to_json(&box->contexts[i]));
    return exchange_send_json(exchange, MHD_HTTP_OK, list);
}

/* Its variables go at the next step in its language. */
static Reply forget(Exchange *exchange, bool for_good)
{
    Bytes rest = bytes_skip(bytes_of(exchange->path), strlen("/contexts/"));
    LOCK_GUARD(&exchange->boxes->mutex);
    Context *context;
    Error err;
    Box *box;

    unsigned status = find_box(exchange, &box, &err);
    if (status != MHD_HTTP_OK ||
        (status = find(box, bytes_split(&rest, '/'), &context, &err)) != MHD_HTTP_OK)
        return exchange_refuse(exchange, status, err.message);

    context->scope = id_new();
    if (for_good) {
        free(context->folder);
        *context = box->contexts[--box->context_count];
    }
    return exchange_send_nothing(exchange);
}

Reply e2b_restart_context(Exchange *exchange)
{
    return forget(exchange, false);
}

Reply e2b_remove_context(Exchange *exchange)
{
    return forget(exchange, true);
}
