#include "cli/settings_load.h"

#include <string.h>
#include <sys/param.h>

#include "agent/request.h"
#include "base/alloc.h"
#include "base/field.h"
#include "base/install.h"
#include "cli/config_file.h"
#include "cli/option.h"
#include "config/resource_budget.h"
#include "egress/upstream.h"
#include "sandbox/cgroup/journal.h"
#include "sandbox/host/host_limits.h"
#include "sandbox/isolation.h"
#include "store/keys.h"
#include "store/page.h"

typedef struct Flag {
    Option option;
    const char *value;
} Flag;

typedef struct FlagList {
    Flag *items;
    size_t count;
} FlagList;

static void flag_list_free(FlagList *flags)
{
    free(flags->items);
}

static const char *dashes_for(const char *name)
{
    return name[0] && name[1] ? "--" : "-";
}

static int read_flags(Scope command, char *const *arguments, FlagList *flags, StrList *operands,
                      Error *err)
{
    for (bool only_operands = false; *arguments; arguments++) {
        const char *argument = *arguments;
        if (only_operands || argument[0] != '-' || argument[1] == '\0') {
            strlist_add(operands, argument);
            continue;
        }
        if (strcmp(argument, "--") == 0) {
            only_operands = true;
            continue;
        }

        const char *equals = strchr(argument, '=');
        Bytes rest = bytes_of(argument + (argument[1] == '-' ? 2 : 1));
        Flag *flag = ARRAY_PUSH(flags->items, flags->count);
        if (!option_find(bytes_split(&rest, '='), command, &flag->option))
            return error_set(err, ERROR_INVALID, "there is no option %.*s (%s)",
                             (int)strcspn(argument, "="), argument,
                             command == SCOPE_RUN ? "the program's own options go after --"
                                                  : "see --help");

        flag->value = equals ? equals + 1 : NULL;
        if (!equals && flag->option.kind != OPTION_SWITCH) {
            if (!arguments[1])
                return error_set(err, ERROR_INVALID, "%s needs a value", argument);
            flag->value = *++arguments;
        }
    }
    return 0;
}

/* A list on the command line takes the place of the file's. */
static int apply_flags(const FlagList *flags, Settings *settings, Error *err)
{
    for (size_t i = 0; i < flags->count; i++)
        option_clear(&flags->items[i].option, settings);
    for (size_t i = 0; i < flags->count; i++) {
        const Option *option = &flags->items[i].option;
        if (option_apply(option, flags->items[i].value, settings, err) < 0)
            return error_wrap(err, "%s%s", dashes_for(option->name), option->name);
    }
    return 0;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

static int choose_state(char **ret_state, Error *err)
{
    if (variable("CLOCHE_STATE"))
        *ret_state = alloc_string(variable("CLOCHE_STATE"));
    else if (variable("XDG_STATE_HOME"))
        *ret_state = alloc_printf("%s/cloche", variable("XDG_STATE_HOME"));
    else if (variable("HOME"))
        *ret_state = alloc_printf("%s/.local/state/cloche", variable("HOME"));
    else
        return error_set(err, ERROR_INVALID,
                         "HOME is not set, so choose a state folder with --state");
    return 0;
}

static int check_choices(const Settings *settings, Error *err)
{
    static const char *const modes[] = { ISOLATION_NAMES "auto", ISOLATION_VM, NULL };
    const StrList *kinds = &settings->engine.scan.allowed_kinds;

    if (field_choose("isolation", modes, settings->engine.isolation, err) < 0 ||
        field_choose("vm-accel", WORDS("auto", "kvm", "emulate"), settings->engine.vm.accel, err) <
            0)
        return error_return(err);
    for (size_t i = 0; i < settings->section_count; i++) {
        const Settings *section = &settings->sections[i];
        if (section->engine.isolation && strcmp(section->engine.isolation, ISOLATION_VM) != 0)
            return error_set(err, ERROR_INVALID,
                             "[tenant %s]: a tenant's own isolation can only be " ISOLATION_VM,
                             section->tenant);
    }
    for (size_t i = 0; i < kinds->count; i++)
        if (field_choose("allow-content", rejection_names + REJECT_PROGRAM, kinds->items[i], err) <
            0)
            return error_return(err);
    if (settings->engine.state && !*settings->engine.state)
        return error_set(err, ERROR_INVALID, "the state folder's name is empty");
    if (!*settings->out)
        return error_set(err, ERROR_INVALID, "--out needs a folder's name");
    return store_check_tenant(settings->tenant, err);
}

static Settings defaults(void)
{
    unsigned cores = host_core_count();

    return (Settings){
        .engine = {
            .isolation = alloc_string(isolation_name(ISOLATION_DEFAULT)),
            .vm = { .accel = alloc_string("auto"), .cpus = 2, .idle_ms = 600000, .stall_ms = 60000 },
            .cgroup = alloc_string("auto"),
            .threads = MIN(cores, 8),
            .network_bytes = MIB(256),
            .packages.bytes = GIB(2),
            .spares = 2,
            .warm_bytes = LIMIT_UNSET,
            .cache_bytes = GIB(1),
            .queue = 1024,
            .sessions = 256,
            .session_idle_ms = 1800000,
            .session_lifetime_ms = 43200000,
            .keep_sessions_ms = 30 * UINT64_C(86400000),
            .limits = { limits_unset(), .ceilings = limits_unset() },
            .store.retention = { PERIOD_UNSET, PERIOD_UNSET, PERIOD_UNSET },
            .store.sync = true,
            .store.clear_cgroups = cgroup_journal_clear,
        },
        .model = { alloc_optional(variable("OPENAI_BASE_URL")),
                   alloc_optional(variable("OPENAI_MODEL")), .timeout_ms = 300000 },
        .reading.header_line = LIMIT_UNSET,
        .max_looks = task_request_new().max_looks,
        .max_repairs = task_request_new().max_repairs,
        .deadline_ms = task_request_new().deadline_ms,
        .listen = alloc_string("127.0.0.1:5000"),
        .client_timeout_ms = 30000,
        .storage_bytes = LIMIT_UNSET,
        .tenant_sessions = LIMIT_UNSET,
        .tenant = alloc_string(DEFAULT_TENANT),
        .page_size = PAGE_DEFAULT_ROWS,
        .limits = limits_unset(),
        .out = alloc_string("output"),
    };
}

static int resolve_capacity(Scope command, RunConfig *engine, Error *err)
{
    bool has_sandboxes = command != SCOPE_SERVE || !engine->broker.url;

    if (!engine->workers) {
        engine->workers = has_sandboxes ? MAX(2 * host_core_count(), 8) : MAX_WORKERS;
        engine->extra_workers = has_sandboxes ? 7 * engine->workers : 0;
    }
    if (command & (SCOPE_SERVE | SCOPE_MCP | SCOPE_WORKER))
        return resource_budget_settle(engine, has_sandboxes, err);

    /* Only a service lives long enough to gain from starting things ahead, or to hold a session. */
    engine->cold = true;
    engine->sessions = engine->total_memory = 0;
    return 0;
}

int settings_load(Scope command, char *const *arguments, Settings *settings, Error *err)
{
    AUTO(flag_list_free) FlagList flags = { 0 };
    RunConfig *engine = &settings->engine;

    /* The flags come first because they name the file, and again because they win over it. */
    *settings = defaults();
    if (read_flags(command, arguments, &flags, &settings->operands, err) < 0 ||
        apply_flags(&flags, settings, err) < 0)
        return error_return(err);
    if (settings->help)
        return 0;

    bool has_environment_flag = engine->environment != NULL;
    if (engine->config_file && (config_file_read(engine->config_file, settings, err) < 0 ||
                                apply_flags(&flags, settings, err) < 0))
        return error_return(err);

    if ((command &
         (SCOPE_SERVE | SCOPE_MCP | SCOPE_DOCTOR | SCOPE_GC | SCOPE_WORKER | SCOPE_WORKERS)) &&
        settings->operands.count)
        return error_set(err, ERROR_INVALID, "unexpected argument \"%s\"",
                         settings->operands.items[0]);
    if (check_choices(settings, err) < 0 ||
        (!engine->state && choose_state(&engine->state, err) < 0) ||
        config_file_resolve_tenants(command, has_environment_flag, settings, err) < 0)
        return error_return(err);

    if (config_has_vms(engine) &&
        (command == SCOPE_WORKER || (command == SCOPE_SERVE && engine->broker.url)))
        return error_set(err, ERROR_UNSUPPORTED,
                         "isolation vm does not work with workers behind --nats: give its tenants "
                         "a service of their own");

    bool starts_proxies =
        (command & (SCOPE_RUN | SCOPE_ASK | SCOPE_EVAL | SCOPE_MCP | SCOPE_WORKER)) ||
        (command == SCOPE_SERVE && !engine->broker.url) ||
        (command == SCOPE_RUNS && strlist_has(&settings->operands, "replay"));
    settings->env_spec.index_url = engine->packages.index_url;
    settings->env_spec.npm_registry = engine->packages.npm_registry;
    if (defined_languages_check(&engine->languages, err) < 0 ||
        upstream_check(engine->upstream_proxy, err) < 0 ||
        endpoints_check(&engine->endpoints, err) < 0 ||
        (starts_proxies && endpoints_expand(&engine->endpoints, err) < 0))
        return error_return(err);

    engine->is_one_shot = command == SCOPE_RUN;
    if (resolve_capacity(command, engine, err) < 0)
        return error_return(err);
    resource_budget_settle_vms(engine);
    return install_find(&engine->install_folder, err);
}

void settings_free(Settings *settings)
{
    Option option;

    for (size_t i = 0; option_at(i, &option); i++)
        option_clear(&option, settings);
    for (size_t i = 0; i < settings->section_count; i++)
        settings_free(&settings->sections[i]);
    free(settings->sections);
    tenants_free(&settings->engine.tenants);
    endpoints_free(&settings->engine.endpoints);
    defined_languages_free(&settings->engine.languages);
    strlist_free(&settings->operands);
    free(settings->engine.install_folder);
}

static void print_option(const Option *option, FILE *out)
{
    AUTO_FREE char *usage = alloc_printf("%s%s %s", dashes_for(option->name), option->name,
                                         option->placeholder ? option->placeholder : "");
    AUTO_FREE char *choices =
        option->lists_languages ? field_list_choices(language_names().items) : NULL;

    fprintf(out, "  %-22s %s%s", usage, choices ? choices : "", option->help);
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        if (spec->help == option->help && spec->fallback != LIMIT_UNSET)
            fprintf(out, " (default: %s)", quantity_format(spec->fallback, spec->unit).text);
    fputc('\n', out);
}

void settings_print_help(Scope command, FILE *out)
{
    Option option;

    fputs("\nOptions:\n", out);
    for (size_t i = 0; option_at(i, &option); i++) {
        if (!(option.scopes & command) || !option.help)
            continue;
        if (option.help == limit_specs[0].help)
            fputs("\nLimits (each has a ceiling, set as in --max-wall-ms):\n", out);
        print_option(&option, out);
    }
}
