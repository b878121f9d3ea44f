#include "cli/config_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <ini.h>
#include <string.h>

#include "backend/local/env_probe.h"
#include "base/alloc.h"
#include "base/file.h"
#include "base/utf8.h"
#include "cli/config_section.h"
#include "cli/option.h"
#include "cli/setting_value.h"
#include "cli/terminal.h"
#include "model/packages.h"
#include "store/keys.h"

/* inih cuts a longer line, or a longer section's name, without a word. */
enum {
    MAX_LINE_BYTES = 190,
    MAX_SECTION_BYTES = 48,
};

typedef struct ConfigReader {
    Settings *settings;
    Error *err;
    const char *path;
    Bytes rest;
    int line;
    int failed_line; /* or 0 */
    StrList seen;    /* "TENANT NAME=VALUE", of all but lists */
} ConfigReader;

static int find_section(Settings *settings, Bytes rest, Settings **ret_section, Error *err)
{
    AUTO_FREE char *name = NULL;

    if (value_unquote(rest, &name, err) < 0 || store_check_tenant(name, err) < 0)
        return error_return(err);

    for (size_t i = 0; i < settings->section_count; i++) {
        *ret_section = &settings->sections[i];
        if (strcmp((*ret_section)->tenant, name) == 0)
            return 0;
    }
    *ret_section = ARRAY_PUSH(settings->sections, settings->section_count);
    **ret_section = (Settings){ .tenant = TAKE_PTR(name),
                                .engine.limits.ceilings = limits_unset(),
                                .storage_bytes = LIMIT_UNSET,
                                .tenant_sessions = LIMIT_UNSET };
    return 0;
}

static int check_text(const Option *option, const char *value, Error *err)
{
    if (!*value)
        return error_set(err, ERROR_INVALID, "it has no value");
    if (strchr(",;", value[strlen(value) - 1]))
        return error_set(err, ERROR_INVALID, "the value ends in a stray \"%s\"",
                         value + strlen(value) - 1);
    if (bytes_equal_any(bytes_of(option->placeholder), WORDS("DIR", "FILE", "PATH")) &&
        (*value == '~' || *value == '$' || strstr(value, "/$")))
        return error_set(err, ERROR_INVALID,
                         "neither ~ nor a variable is expanded: write out \"%s\"", value);
    return 0;
}

/* In a section, an empty item tells a list that is empty from one that was not given. */
static int apply_empty_list(const Option *option, bool in_section, Settings *settings, Error *err)
{
    StrList *list = (StrList *)((char *)settings + option->offset);

    if (list->count && *list->items[list->count - 1])
        return error_set(err, ERROR_INVALID,
                         "an empty value would undo the lines before: remove either");
    if (in_section)
        strlist_add(list, "");
    return 0;
}

static int apply_value(const Option *option, const char *value, bool in_section, Settings *settings,
                       Error *err)
{
    if (!utf8_is_valid(bytes_of(value)))
        return error_set(err, ERROR_INVALID,
                         "the value is not UTF-8: save the file in that encoding");
    if (option->kind == OPTION_LIST && !*value)
        return apply_empty_list(option, in_section, settings, err);
    if (option->kind == OPTION_TEXT && check_text(option, value, err) < 0)
        return error_return(err);
    return option_apply(option, value, settings, err);
}

/* Appending a line is a common way to change a file, so the last one holds. */
static void warn_of_repeat(ConfigReader *reader, const Settings *owner, const Option *option,
                           const char *value)
{
    AUTO_FREE char *key =
        alloc_printf("%s %s", owner == reader->settings ? "" : owner->tenant, option->name);
    AUTO_FREE char *assignment = alloc_printf("%s=%s", key, value);
    const char *earlier = strlist_variable(&reader->seen, key);

    if (earlier && strcmp(earlier, value) != 0)
        terminal_print(stderr, "cloche: %s, line %d: %s is set again, which undoes an earlier line",
                       reader->path, reader->line, option->name);
    strlist_put_variable(&reader->seen, assignment);
}

static int apply_definition(RunConfig *config, Bytes title, Bytes name, Bytes text, Error *err)
{
    AUTO_FREE char *value = NULL;

    if (value_unquote(value_cut_comment(text), &value, err) < 0 ||
        config_section_set(config, title, name, value, err) < 0)
        return error_wrap(err, "%.*s", (int)name.size, name.data);
    return 0;
}

static int apply_setting(ConfigReader *reader, const char *section, Bytes name, Bytes text)
{
    Settings *settings = reader->settings;
    Bytes title = value_trim(bytes_of(section));
    Error *err = reader->err;
    AUTO_FREE char *value = NULL;
    Bytes tenant = { 0 };
    Option option;

    if (strlen(section) > MAX_SECTION_BYTES)
        return error_set(err, ERROR_INVALID, "the name of [%s...] is too long for a section",
                         section);
    if (*section && !config_section_is(title, "tenant", &tenant))
        return apply_definition(&settings->engine, title, name, text, err);
    if (*section && find_section(settings, tenant, &settings, err) < 0)
        return error_return(err);
    if (!option_find(name, *section ? SCOPE_TENANT : SCOPE_FILE, &option))
        return error_set(err, ERROR_INVALID, "there is no setting %.*s%s", (int)name.size,
                         name.data, *section ? " for a tenant" : "");
    if (value_unquote(value_cut_comment(text), &value, err) < 0 ||
        apply_value(&option, value, *section, settings, err) < 0)
        return error_wrap(err, "%.*s", (int)name.size, name.data);
    if (option.kind != OPTION_LIST)
        warn_of_repeat(reader, settings, &option, value);
    return 0;
}

static int read_setting(void *context, const char *section, const char *name, const char *value)
{
    ConfigReader *reader = context;

    if (apply_setting(reader, section, value_trim(bytes_of(name)), bytes_of(value)) < 0)
        reader->failed_line = reader->line;
    return !reader->failed_line;
}

static Bytes take_line(Bytes *rest)
{
    static const char *const ends[] = { "\r\r\n", "\r\n",     "\n",     "\r",    "\v",
                                        "\f",     "\xC2\x85", "\u2028", "\u2029" };

    for (Bytes line = { rest->data, 0 };; line.size++, *rest = bytes_skip(*rest, 1)) {
        for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
            if (rest->size == 0 || bytes_starts_with(*rest, ends[i])) {
                *rest = bytes_skip(*rest, strlen(ends[i]));
                return line;
            }
        }
    }
}

static bool is_comment(Bytes line)
{
    return line.size == 0 || line.data[0] == '#' || line.data[0] == ';';
}

/* Each of these is something that inih would pass over without a word. */
static int check_line(Bytes line, Error *err)
{
    Bytes rest = line;

    if (line.size > MAX_LINE_BYTES)
        return error_set(err, ERROR_INVALID, "too long, at over %d bytes", MAX_LINE_BYTES);
    if (bytes_starts_with(line, "[") && bytes_split(&rest, ']').size == 1)
        return error_set(err, ERROR_INVALID, "there are no sections but " SECTION_KINDS);
    if (bytes_starts_with(line, "[") && !is_comment(value_trim(rest)))
        return error_set(err, ERROR_INVALID, "a section's name needs a line of its own");
    return 0;
}

/* Trimmed, or inih would take an indented line for more of the value before it. */
static char *next_line(char *room, int size, void *context)
{
    ConfigReader *reader = context;

    if (reader->rest.size == 0 || reader->failed_line)
        return NULL;

    Bytes line = value_trim(take_line(&reader->rest));
    reader->line++;
    line.size = is_comment(line) ? 0 : line.size;
    if (check_line(line, reader->err) < 0) {
        reader->failed_line = reader->line;
        return NULL;
    }
    snprintf(room, (size_t)size, "%.*s\n", (int)line.size, line.data);
    return room;
}

/* Windows saves UTF-16, with a byte-order mark. A UTF-8 one is a blank like any other. */
static int decode(Buffer *text)
{
    Bytes raw = buffer_bytes(text);
    AUTO(buffer_free) Buffer decoded = { 0 };

    if (!bytes_starts_with(raw, "\xFF\xFE") && !bytes_starts_with(raw, "\xFE\xFF"))
        return 0;

    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return -1;

    char *in = text->data;
    size_t room = 2 * raw.size;
    char *out = buffer_reserve(&decoded, room);
    size_t status = iconv(converter, &in, &raw.size, &out, &room);
    iconv_close(converter);
    text->size = 0;
    buffer_append(text, (Bytes){ decoded.data, (size_t)(out - decoded.data) });
    return status == (size_t)-1 ? -1 : 0;
}

int config_file_read(const char *path, Settings *settings, Error *err)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (file_read(AT_FDCWD, path, MIB(1), &text) < 0)
        return error_errno(err, "read the config file %s", path);
    if (decode(&text) < 0 || memchr(buffer_bytes(&text).data, '\0', text.size))
        return error_set(err, ERROR_INVALID, "%s is not UTF-8 text", path);

    ConfigReader reader = { settings, err, path, .rest = buffer_bytes(&text) };
    int line = ini_parse_stream(next_line, &reader, read_setting, &reader);
    strlist_free(&reader.seen);
    if (line != 0 && line != reader.failed_line)
        error_format(err, ERROR_INVALID, 0, "expected name = value");
    line = line ? line : reader.failed_line;
    return line == 0 ? 0 : error_wrap(err, "%s, line %d", path, line);
}

static uint64_t own_or(uint64_t own, uint64_t unset, uint64_t fallback)
{
    return own == unset ? fallback : own;
}

/* An empty item is how a section says that it has none at all. */
static StrList own_list_or(const StrList *own, const StrList *defaults)
{
    const StrList *chosen = own->count ? own : defaults;
    StrList list = { 0 };

    for (size_t i = 0; i < chosen->count; i++)
        if (*chosen->items[i])
            strlist_add(&list, chosen->items[i]);
    return list;
}

static Tenant resolve_tenant(const Settings *own, const Settings *defaults)
{
    Tenant tenant = {
        .name = own == defaults ? NULL : alloc_string(own->tenant),
        .limits = defaults->engine.limits,
        .allowed_hosts = own_list_or(&own->engine.allowed_hosts, &defaults->engine.allowed_hosts),
        .allowed_packages =
            own_list_or(&own->engine.packages.allowed, &defaults->engine.packages.allowed),
        .mounts = own_list_or(&own->engine.mounts, &defaults->engine.mounts),
        .pass_env = own_list_or(&own->engine.pass_env, &defaults->engine.pass_env),
        .has_own_mounts = own != defaults && own->engine.mounts.count,
        .has_own_pass_env = own != defaults && own->engine.pass_env.count,
        .has_vm = bytes_equal(
            bytes_of(own->engine.isolation ? own->engine.isolation : defaults->engine.isolation),
            ISOLATION_VM),
        .storage_bytes = own_or(own->storage_bytes, LIMIT_UNSET, defaults->storage_bytes),
        .sessions = own_or(own->tenant_sessions, LIMIT_UNSET, defaults->tenant_sessions),
        .share = { own_or(own->share.weight, 0, defaults->share.weight),
                   own_or(own->share.workers, 0, defaults->share.workers),
                   own_or(own->share.waiting, 0, defaults->share.waiting),
                   own_or(own->share.user_workers, 0, defaults->share.user_workers) },
    };

    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        limit_set(&tenant.limits.ceilings, spec,
                  own_or(limit_get(&own->engine.limits.ceilings, spec), LIMIT_UNSET,
                         limit_get(&tenant.limits.ceilings, spec)));
    return tenant;
}

static void find_private_environments(Settings *settings)
{
    const char *default_name = env_probe_resolve_name(&settings->engine, &(Tenant){ 0 }, NULL);

    for (size_t i = 0; i < settings->section_count; i++) {
        for (char **name = settings->sections[i].environments.items; name && *name; name++)
            if (!bytes_equal_any(bytes_of(*name), WORDS("", DEFAULT_ENVIRONMENT, default_name)) &&
                !strlist_has(&settings->environments, *name))
                strlist_add(&settings->engine.tenants.private_environments, *name);
    }
}

static void grant_environments(Tenant *tenant, const Settings *own, Settings *defaults)
{
    const char *named_default = defaults->engine.environment;
    StrList *list = &tenant->environments;

    tenant->closed = &defaults->engine.tenants.private_environments;
    *list = own_list_or(&own->environments, &defaults->environments);
    if (own->environments.count && list->count == 0)
        strlist_add(list, DEFAULT_ENVIRONMENT);
    if (list->count && !strlist_has(list, DEFAULT_ENVIRONMENT) &&
        !(named_default && strlist_has(list, named_default)))
        tenant->own_default = list->items[0];
}

/* With no list, it has them all. */
static int grant_endpoints(Tenant *tenant, const Settings *own, const Settings *defaults,
                           Error *err)
{
    const Endpoints *all = &defaults->engine.endpoints;

    tenant->endpoints = own_list_or(&own->endpoints, &defaults->endpoints);
    for (char **name = tenant->endpoints.items; name && *name; name++)
        if (!endpoints_find(all, *name))
            return error_set(err, ERROR_INVALID, "endpoints: there is no [endpoint %s]", *name);
    for (size_t i = 0; !own->endpoints.count && !defaults->endpoints.count && i < all->count; i++)
        strlist_add(&tenant->endpoints, all->items[i].name);
    return 0;
}

/* One line for each, however many tenants have it. */
static void warn_of_unset_variables(const Tenant *tenant, StrList *warned)
{
    for (char **name = tenant->pass_env.items; name && *name; name++) {
        if (getenv(*name) || strlist_has(warned, *name))
            continue;
        terminal_print(stderr, "cloche: pass-env: %s is not set, so no run gets it", *name);
        strlist_add(warned, *name);
    }
}

/* It is no error, since a key may have that tenant. */
static void warn_of_own_user(const Tenants *tenants)
{
    AUTO_FREE char *name = alloc_printf(LOCAL_USER_PREFIX "%u", geteuid());

    if (tenants_find(tenants, name) != &tenants->defaults)
        terminal_print(stderr,
                       "cloche: [tenant %s] holds only for keys of that name: the service's own "
                       "user is the tenant " DEFAULT_TENANT,
                       name);
}

int config_file_resolve_tenants(Scope command, bool has_environment_flag, Settings *settings,
                                Error *err)
{
    Tenants *tenants = &settings->engine.tenants;
    AUTO(strlist_free) StrList warned = { 0 };

    /* A worker's service has decided already, and the operator's own commands reach them all. */
    bool is_exempt =
        (command & (SCOPE_WORKER | SCOPE_ENV | SCOPE_DOCTOR)) ||
        (has_environment_flag && (command & (SCOPE_RUN | SCOPE_ASK | SCOPE_EVAL | SCOPE_INSPECT)));

    find_private_environments(settings);
    for (size_t i = 0; i <= settings->section_count; i++) {
        const Settings *own = i ? &settings->sections[i - 1] : settings;
        Tenant *tenant = i ? ARRAY_PUSH(tenants->items, tenants->count) : &tenants->defaults;

        *tenant = resolve_tenant(own, settings);
        if (grant_endpoints(tenant, own, settings, err) < 0 ||
            packages_check_allowed(&tenant->allowed_packages, err) < 0)
            return error_return(err);
        if (!is_exempt)
            grant_environments(tenant, own, settings);

        /* The variables come with each run. */
        if (command == SCOPE_WORKER) {
            strlist_free(&tenant->pass_env);
            tenant->has_own_pass_env = false;
        }
    }

    if (command & (SCOPE_SERVE | SCOPE_RUN | SCOPE_ASK | SCOPE_EVAL | SCOPE_MCP))
        warn_of_unset_variables(tenants_find(tenants, DEFAULT_TENANT), &warned);
    for (size_t i = 0; command == SCOPE_SERVE && i <= tenants->count; i++)
        warn_of_unset_variables(i ? &tenants->items[i - 1] : &tenants->defaults, &warned);
    if (command == SCOPE_SERVE)
        warn_of_own_user(tenants);
    if (settings->engine.environment && tenants->defaults.own_default)
        return error_set(err, ERROR_INVALID,
                         "environments must include the default environment, %s",
                         settings->engine.environment);
    return 0;
}
