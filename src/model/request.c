#include "model/request.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "model/host_rule.h"

enum {
    MAX_LABEL_BYTES = 256,
    MAX_HOSTS = 256,
};

const char *const layout_names[] = { "folders", "flat", NULL };

RunRequest request_new(void)
{
    return (RunRequest){ .tenant = DEFAULT_TENANT, .limits = limits_unset() };
}

RunRequest request_new_step(const Id *session_id)
{
    RunRequest request = request_new();

    request.session_id = *session_id;
    request.language = LANGUAGE_UNSET;
    request.layout = LAYOUT_UNSET;
    return request;
}

bool request_is_step(const RunRequest *request)
{
    return *request->session_id.text;
}

void request_set_tenant(RunRequest *request, const char *tenant)
{
    snprintf(request->tenant, sizeof(request->tenant), "%s", tenant);
}

void request_set_language(RunRequest *request, const char *name)
{
    free(request->language_name);
    request->language = language_of_name(name);
    request->language_name = language_spec(request->language)->name ? NULL : alloc_string(name);
}

void step_scope_free(StepScope *scope)
{
    free(scope->name);
    free(scope->folder);
    strlist_free(&scope->living);
}

void request_free(RunRequest *request)
{
    inputs_free(request->inputs, request->input_count);
    buffer_free(&request->code);
    buffer_free(&request->stdin_bytes);
    strlist_free(&request->args);
    strlist_free(&request->env);
    free(request->environment);
    free(request->working_dir);
    free(request->language_name);
    strlist_free(&request->packages);
    strlist_free(&request->package_lock);
    strlist_free(&request->allowed_modules);
    strlist_free(&request->allowed_hosts);
    strlist_free(&request->endpoints);
    buffer_free(&request->tools.json);
    free(request->user);
    free(request->task_id);
    step_scope_free(&request->scope);
    expect_free(&request->expect);
    *request = request_new();
}

int request_check_label(const char *field, Bytes label, Error *err)
{
    if (label.size > MAX_LABEL_BYTES || !utf8_is_printable(label))
        return error_set(err, ERROR_INVALID,
                         "%s must be at most %d bytes, with no control character", field,
                         MAX_LABEL_BYTES);
    return 0;
}

int request_check_hosts(const char *field, const StrList *hosts, const StrList *permitted,
                        Error *err)
{
    HostRule rule;

    if (hosts != permitted && hosts->count > MAX_HOSTS)
        return error_set(err, ERROR_INVALID, "%s has more than %d entries", field, MAX_HOSTS);
    for (size_t i = 0; i < hosts->count; i++) {
        if (!host_rule_parse(hosts->items[i], &rule))
            return error_set(err, ERROR_INVALID,
                             "%s takes HOST, HOST:PORT or *.DOMAIN, not \"%.300s\"", field,
                             hosts->items[i]);
        if (!host_rules_cover(permitted, &rule))
            return error_set(err, ERROR_FORBIDDEN,
                             "%s asks for %s, which the operator has not allowed (--allow-host)",
                             field, hosts->items[i]);
    }
    return 0;
}
