#include "model/exec_spec.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "model/markdown_fence.h"

enum {
    MAX_LIST_ITEMS = 4096,
    MAX_ITEM_BYTES = 128 * 1024 - 1, /* the kernel's, for one argument or variable */
    MAX_LIST_BYTES = 512 * 1024,
};

ExecSpec spec_from_request(const RunRequest *request)
{
    ExecSpec spec = {
        .kind = request_is_step(request) ? EXEC_STEP : EXEC_RUN,
        .language = request->language,
        .defined.name = alloc_optional(request->language_name),
        .compile_ms = request->compile_ms,
        .accepts_source = request->accepts_source,
        .layout = request->layout,
        .code = fence_unwrap(buffer_bytes(&request->code)),
        .stdin_bytes = buffer_bytes(&request->stdin_bytes),
        .limits = request->limits,
        .tools = buffer_bytes(&request->tools.json),
        .has_global_tools = request->tools.are_global,
        .environment = alloc_optional(request->environment),
        .working_dir = alloc_optional(request->working_dir),
        .excludes_runqueue_wait = request->excludes_runqueue_wait,
        .has_large_stack = request->has_large_stack,
        .tracks_inputs = request->tracks_inputs,
        .edits_inputs = request->edits_inputs,
        .scope.name = alloc_optional(request->scope.name),
        .scope.folder = alloc_optional(request->scope.folder),
        .user = alloc_optional(request->user),
        .is_checked = request->expect.json != NULL,
        .stream = request->stream,
    };

    memcpy(spec.tenant, request->tenant, sizeof(spec.tenant));
    strlist_extend(&spec.args, &request->args);
    strlist_extend(&spec.env, &request->env);
    strlist_extend(&spec.packages, &request->packages);
    strlist_extend(&spec.package_lock, &request->package_lock);
    strlist_extend(&spec.allowed_modules, &request->allowed_modules);
    strlist_extend(&spec.allowed_hosts, &request->allowed_hosts);
    strlist_extend(&spec.endpoints, &request->endpoints);
    strlist_extend(&spec.scope.living, &request->scope.living);
    for (size_t i = 0; i < request->input_count; i++)
        *ARRAY_PUSH(spec.inputs, spec.input_count) = input_copy(&request->inputs[i]);
    inputs_sort(spec.inputs, spec.input_count);
    return spec;
}

void spec_free(ExecSpec *spec)
{
    strlist_free(&spec->args);
    strlist_free(&spec->env);
    inputs_free(spec->inputs, spec->input_count);
    free(spec->environment);
    free(spec->working_dir);
    defined_language_free(&spec->defined);
    strlist_free(&spec->packages);
    strlist_free(&spec->package_lock);
    strlist_free(&spec->session_packages);
    strlist_free(&spec->allowed_packages);
    strlist_free(&spec->allowed_modules);
    strlist_free(&spec->allowed_hosts);
    strlist_free(&spec->endpoints);
    strlist_free(&spec->network.hosts);
    step_scope_free(&spec->scope);
    strlist_free(&spec->former_env);
    free(spec->user);
    *spec = (ExecSpec){ 0 };
}

static int check_list(const char *field, const StrList *list, Error *err)
{
    for (size_t i = 0; i < list->count; i++)
        if (strlen(list->items[i]) > MAX_ITEM_BYTES)
            return error_set(err, ERROR_INVALID, "an entry of %s is longer than 128 KiB", field);
    if (list->count > MAX_LIST_ITEMS || strlist_bytes(list) > MAX_LIST_BYTES)
        return error_set(err, ERROR_INVALID, "%s has more than %d entries or 512 KiB", field,
                         MAX_LIST_ITEMS);
    return 0;
}

static int check_modules(const ExecSpec *spec, Error *err)
{
    const StrList *modules = &spec->allowed_modules;
    AUTO_FREE char *all = strlist_join(modules, ",");

    if (modules->count && !spec->step && !language_spec(spec->language)->restricts_modules)
        return error_set(err, ERROR_INVALID,
                         "allowed_modules applies only to Python, JavaScript and TypeScript");
    if (strlen(all) > MAX_ITEM_BYTES / 2)
        return error_set(err, ERROR_INVALID, "allowed_modules is longer than 64 KiB");
    for (size_t i = 0; i < modules->count; i++)
        if (!*modules->items[i] || strpbrk(modules->items[i], ", "))
            return error_set(err, ERROR_INVALID,
                             "allowed_modules takes one module's name an entry, not \"%.100s\"",
                             modules->items[i]);
    return 0;
}

int spec_check(const ExecSpec *spec, Error *err)
{
    if (inputs_check(spec->inputs, spec->input_count, err) < 0 ||
        check_list("args", &spec->args, err) < 0 || check_list("env", &spec->env, err) < 0 ||
        request_check_label("user", bytes_of(spec->user), err) < 0 ||
        request_check_label("working_dir", bytes_of(spec->working_dir), err) < 0)
        return error_return(err);

    const LanguageSpec *row = language_spec(spec->language);
    if (spec->tools.size && !row->calls_tools &&
        !(spec->has_global_tools && row->global_tools_variable))
        return error_set(err, ERROR_INVALID,
                         "tools can be called only from Python, JavaScript and TypeScript");
    return check_modules(spec, err);
}

const char *spec_language_name(const ExecSpec *spec)
{
    return spec->defined.name ? spec->defined.name : language_spec(spec->language)->name;
}

bool spec_is_step(const ExecSpec *spec)
{
    return spec->kind == EXEC_STEP;
}

bool spec_has_urls(const ExecSpec *spec)
{
    for (size_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].kind == INPUT_URL)
            return true;
    return false;
}

bool spec_has_network(const ExecSpec *spec)
{
    return spec->allowed_hosts.count || spec->endpoints.count || spec->network.has_any_public_host;
}

bool spec_may_draw(const ExecSpec *spec)
{
    return spec->kind != EXEC_TABLE_JOB && language_may_draw(spec->language, spec->code);
}

bool spec_may_install(const ExecSpec *spec)
{
    return spec->kind != EXEC_TABLE_JOB &&
           ((bytes_contains(spec->code, "pip") && bytes_contains(spec->code, "install")) ||
            bytes_contains(spec->code, "npm"));
}

bool spec_may_add_packages(const ExecSpec *spec)
{
    return spec->allowed_packages.count && (spec_is_step(spec) || spec->packages.count ||
                                            spec->package_lock.count || spec_may_install(spec));
}

bool spec_looks_in_data(const ExecSpec *spec)
{
    AUTO_FREE char *args = strlist_join(&spec->args, " ");
    AUTO_FREE char *env = strlist_join(&spec->env, " ");
    AUTO_FREE char *others = alloc_printf("%s %s %s", args, env, bytes_of(spec->working_dir).data);

    return spec->kind != EXEC_TABLE_JOB &&
           (spec->edits_inputs ||
            bytes_contains_any(spec->code, WORDS("/mnt/data", "\"/mnt\"", "'/mnt'")) ||
            strstr(others, "/mnt/data"));
}

uint64_t spec_variable_bytes(const ExecSpec *spec)
{
    return strlist_bytes(&spec->env) + strlist_bytes(&spec->former_env);
}

const ExecSpec *spec_of_sandbox(const ExecSpec *spec)
{
    return spec->session ? spec->session : spec;
}

const Input *spec_find_same_basename(const ExecSpec *spec, const char *path)
{
    spec = spec_of_sandbox(spec);
    for (size_t i = 0; i < spec->input_count; i++)
        if (strcmp(path_base(spec->inputs[i].name), path_base(path)) == 0)
            return &spec->inputs[i];
    return NULL;
}
