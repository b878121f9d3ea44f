#include "cli/config_file.h"

#include <fcntl.h>
#include <ini.h>
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "cli/option.h"
#include "store/keys.h"

#define TENANT_SECTION "tenant "

/* inih cuts a longer line, or a longer section's name, without a word. */
enum {
    MAX_LINE_BYTES = 190,
    MAX_SECTION_BYTES = 48,
};

typedef struct ConfigReader {
    Settings *settings;
    Error *err;
    bool failed;
} ConfigReader;

static int find_section(Settings *settings, const char *section, Settings **ret_section, Error *err)
{
    AUTO_FREE char *name =
        bytes_to_string(bytes_trim(bytes_skip(bytes_of(section), strlen(TENANT_SECTION))));

    if (!bytes_starts_with(bytes_of(section), TENANT_SECTION))
        return error_set(err, EINVAL,
                         "there are no sections but [tenant NAME], and this is under [%s]",
                         section);
    if (strlen(section) > MAX_SECTION_BYTES)
        return error_set(err, EINVAL, "the name of [%s...] is too long for a section", section);
    if (store_check_tenant(name, err) < 0)
        return error_return(err);

    for (*ret_section = settings->sections;
         *ret_section && *ret_section < settings->sections + settings->section_count;
         ++*ret_section)
        if (strcmp((*ret_section)->tenant, name) == 0)
            return 0;
    *ret_section = ARRAY_PUSH(settings->sections, settings->section_count);
    **ret_section = (Settings){ .tenant = TAKE_PTR(name),
                                .engine.limits.ceilings = limits_unset(),
                                .storage_bytes = LIMIT_UNSET,
                                .tenant_sessions = LIMIT_UNSET };
    return 0;
}

static int apply_setting(Settings *settings, const char *section, const char *name,
                         const char *value, Error *err)
{
    Option option;

    if (*section && find_section(settings, section, &settings, err) < 0)
        return error_return(err);
    if (!option_find(bytes_of(name), *section ? SCOPE_TENANT : SCOPE_FILE, &option))
        return error_set(err, EINVAL, "there is no setting %s%s", name,
                         *section ? " for a tenant" : "");
    return option_apply(&option, value, settings, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

static int read_setting(void *context, const char *section, const char *name, const char *value)
{
    ConfigReader *reader = context;

    if (!reader->failed)
        reader->failed = apply_setting(reader->settings, section, name, value, reader->err) < 0;
    return !reader->failed;
}

int config_file_read(const char *path, Settings *settings, Error *err)
{
    AUTO(buffer_free) Buffer raw = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };
    ConfigReader reader = { settings, err, false };

    if (file_read(AT_FDCWD, path, MIB(1), &raw) < 0)
        return error_errno(err, "read the config file %s", path);

    /* Trimmed, or inih would take an indented line for more of the value before it. */
    Bytes rest = buffer_bytes(&raw);
    for (int number = 1; rest.size; number++) {
        Bytes line = bytes_trim(bytes_split(&rest, '\n'));
        if (memchr(line.data, '\0', line.size))
            return error_set(err, EINVAL, "%s is not UTF-8 text", path);
        if (line.size > MAX_LINE_BYTES)
            return error_set(err, EINVAL, "%s, line %d: too long, at over %d bytes", path, number,
                             MAX_LINE_BYTES);
        buffer_printf(&text, "%.*s\n", (int)line.size, line.data);
    }

    int line = ini_parse_string(buffer_bytes(&text).data, read_setting, &reader);
    if (line != 0 && !reader.failed)
        error_format(err, EINVAL, 0, "expected name = value");
    return line == 0 ? 0 : error_wrap(err, "%s, line %d", path, line);
}

static uint64_t own_or(uint64_t own, uint64_t unset, uint64_t usual)
{
    return own == unset ? usual : own;
}

static Tenant settle(const Settings *own, const Settings *usual)
{
    const StrList *hosts =
        own->engine.allowed_hosts.count ? &own->engine.allowed_hosts : &usual->engine.allowed_hosts;
    Tenant tenant = {
        .name = own == usual ? NULL : alloc_string(own->tenant),
        .limits = usual->engine.limits,
        .storage_bytes = own_or(own->storage_bytes, LIMIT_UNSET, usual->storage_bytes),
        .sessions = own_or(own->tenant_sessions, LIMIT_UNSET, usual->tenant_sessions),
        .share = { own_or(own->share.weight, 0, usual->share.weight),
                   own_or(own->share.workers, 0, usual->share.workers),
                   own_or(own->share.waiting, 0, usual->share.waiting),
                   own_or(own->share.user_workers, 0, usual->share.user_workers) },
    };

    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        limit_set(&tenant.limits.ceilings, spec,
                  own_or(limit_get(&own->engine.limits.ceilings, spec), LIMIT_UNSET,
                         limit_get(&tenant.limits.ceilings, spec)));

    /* An empty value is how a section says that it has no hosts at all. */
    for (size_t i = 0; i < hosts->count; i++)
        if (*hosts->items[i])
            strlist_add(&tenant.allowed_hosts, hosts->items[i]);
    return tenant;
}

void config_file_settle_tenants(Settings *settings)
{
    Tenants *tenants = &settings->engine.tenants;

    tenants->usual = settle(settings, settings);
    for (size_t i = 0; i < settings->section_count; i++)
        *ARRAY_PUSH(tenants->items, tenants->count) = settle(&settings->sections[i], settings);
}
