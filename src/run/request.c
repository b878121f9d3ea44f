#include "run/request.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "run/fence.h"
#include "sandbox/host_rule.h"
#include "store/pin.h"

enum {
    MAX_LIST_ITEMS = 4096,
    MAX_ITEM_BYTES = 128 * 1024 - 1, /* the kernel's, for one argument or variable */
    MAX_LIST_BYTES = 512 * 1024,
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

uint64_t request_variable_bytes(const RunRequest *request)
{
    return strlist_bytes(&request->env) + strlist_bytes(&request->former_env);
}

bool request_is_step(const RunRequest *request)
{
    return *request->session_id.text;
}

void request_set_tenant(RunRequest *request, const char *tenant)
{
    snprintf(request->tenant, sizeof(request->tenant), "%s", tenant);
}

void input_free(Input *input)
{
    free(input->name);
    free(input->host_path);
    free(input->alias);
    free(input->url);
    free(input->copy_path);
    pin_free(input->pin);
    buffer_free(&input->content);
}

void request_free(RunRequest *request)
{
    for (size_t i = 0; i < request->input_count; i++)
        input_free(&request->inputs[i]);
    free(request->inputs);
    buffer_free(&request->code);
    buffer_free(&request->stdin_bytes);
    strlist_free(&request->args);
    strlist_free(&request->env);
    strlist_free(&request->former_env);
    free(request->environment);
    free(request->working_dir);
    strlist_free(&request->allowed_modules);
    strlist_free(&request->allowed_hosts);
    free(request->user);
    free(request->task_id);
    free(request->scope.name);
    free(request->scope.folder);
    strlist_free(&request->scope.living);
    expect_free(&request->expect);
    *request = request_new();
}

/* With the slash lowest, a name sorts right before those that use it as a folder. */
static int compare_inputs(const void *a, const void *b)
{
    const unsigned char *x = (const unsigned char *)((const Input *)a)->name;
    const unsigned char *y = (const unsigned char *)((const Input *)b)->name;

    while (*x && *x == *y) {
        x++;
        y++;
    }
    return (*x == '/' ? 1 : *x) - (*y == '/' ? 1 : *y);
}

static bool is_web_url(const char *text)
{
    Bytes url = bytes_of(text);

    return (bytes_starts_with_any_case(url, "http://") ||
            bytes_starts_with_any_case(url, "https://")) &&
           url.size <= MAX_URL_BYTES && utf8_is_printable(url);
}

static int check_inputs(RunRequest *request, Error *err)
{
    const Input *inputs = request->inputs;

    if (request->input_count > MAX_INPUTS)
        return error_set(err, ERROR_INVALID, "there are more than %d inputs", MAX_INPUTS);
    for (size_t i = 0; i < request->input_count; i++) {
        const char *problem = path_name_problem(inputs[i].name);
        if (problem)
            return error_set(err, ERROR_INVALID, "the input name \"%.200s\" %s", inputs[i].name,
                             problem);
        if (inputs[i].url && !is_web_url(inputs[i].url))
            return error_set(
                err, ERROR_INVALID,
                "the url of the input \"%.200s\" must be http or https, and at most %d bytes",
                inputs[i].name, MAX_URL_BYTES);
    }

    if (request->input_count > 1)
        qsort(request->inputs, request->input_count, sizeof(Input), compare_inputs);
    for (size_t i = 1; i < request->input_count; i++) {
        const char *name = inputs[i - 1].name;
        if (strcmp(inputs[i].name, name) == 0)
            return error_set(err, ERROR_INVALID, "the input name \"%.200s\" is given twice", name);
        if (path_is_within(inputs[i].name, name))
            return error_set(err, ERROR_INVALID,
                             "the input name \"%.200s\" is both a file and a folder", name);
    }
    return 0;
}

static int check_list(const char *field, const StrList *list, Error *err)
{
    size_t total = 0;

    for (size_t i = 0; i < list->count; i++) {
        size_t size = strlen(list->items[i]);
        if (size > MAX_ITEM_BYTES)
            return error_set(err, ERROR_INVALID, "an entry of %s is longer than 128 KiB", field);
        total += size;
    }
    if (list->count > MAX_LIST_ITEMS || total > MAX_LIST_BYTES)
        return error_set(err, ERROR_INVALID, "%s has more than %d entries or 512 KiB", field,
                         MAX_LIST_ITEMS);
    return 0;
}

int request_check_label(const char *field, Bytes label, Error *err)
{
    if (label.size > MAX_LABEL_BYTES || !utf8_is_printable(label))
        return error_set(err, ERROR_INVALID,
                         "%s must be at most %d bytes, with no control character", field,
                         MAX_LABEL_BYTES);
    return 0;
}

static int check_modules(const RunRequest *request, Error *err)
{
    const StrList *modules = &request->allowed_modules;
    AUTO_FREE char *all = strlist_join(modules, ",");

    if (modules->count && !request_is_step(request) &&
        !language_spec(request->language)->restricts_modules)
        return error_set(err, ERROR_INVALID,
                         "allowed_modules applies only to Python and JavaScript");
    if (strlen(all) > MAX_ITEM_BYTES / 2)
        return error_set(err, ERROR_INVALID, "allowed_modules is longer than 64 KiB");
    for (size_t i = 0; i < modules->count; i++)
        if (!*modules->items[i] || strpbrk(modules->items[i], ", "))
            return error_set(err, ERROR_INVALID,
                             "allowed_modules takes one module's name an entry, not \"%.100s\"",
                             modules->items[i]);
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

bool request_may_draw(const RunRequest *request)
{
    return !request->scratch_bytes &&
           language_may_draw(request->language, buffer_bytes(&request->code));
}

bool request_has_urls(const RunRequest *request)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (request->inputs[i].url)
            return true;
    return false;
}

int request_check(RunRequest *request, Error *err)
{
    if (check_inputs(request, err) < 0 || check_list("args", &request->args, err) < 0 ||
        check_list("env", &request->env, err) < 0 ||
        request_check_label("user", bytes_of(request->user), err) < 0 ||
        request_check_label("task_id", bytes_of(request->task_id), err) < 0 ||
        request_check_label("working_dir", bytes_of(request->working_dir), err) < 0 ||
        check_modules(request, err) < 0)
        return error_return(err);

    Bytes bare = fence_unwrap(buffer_bytes(&request->code));
    if (bare.size < request->code.size) {
        Buffer code = { 0 };
        buffer_append(&code, bare);
        buffer_free(&request->code);
        request->code = code;
    }
    return 0;
}

const Input *request_find_namesake(const RunRequest *request, const char *path)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (strcmp(path_base(request->inputs[i].name), path_base(path)) == 0)
            return &request->inputs[i];
    return NULL;
}
