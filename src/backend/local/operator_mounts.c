#include "backend/local/operator_mounts.h"

#include <string.h>
#include <sys/stat.h>

#include "backend/local/isolation_setup.h"
#include "base/alloc.h"
#include "base/path.h"

static const char *folder_of(const char *setting)
{
    return strchr(setting, '=') + 1;
}

static char *real_or_typed(const char *path)
{
    char *real = realpath(path, NULL);

    return real ? real : alloc_string(path);
}

static void add_folders(StrList *folders, const StrList *mounts)
{
    for (size_t i = 0; i < mounts->count; i++)
        strlist_adopt(folders, real_or_typed(folder_of(mounts->items[i])));
}

int mounts_resolve(const RunConfig *config, const char *setting, char **ret_folder, Error *err)
{
    const char *path = folder_of(setting);
    AUTO_FREE char *state = real_or_typed(config->state);
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat st;

    if (!real || stat(real, &st) < 0)
        return error_errno(err, "mount %s", path);
    if (!S_ISDIR(st.st_mode) || strcmp(real, "/") == 0 || path_is_within(real, state))
        return error_set(err, ERROR_INVALID,
                         "mount %s: it must be a folder, and neither / nor the state folder", path);
    *ret_folder = TAKE_PTR(real);
    return 0;
}

int mounts_check_sections(const RunConfig *config, Error *err)
{
    for (size_t i = 0; i < config->tenants.count; i++) {
        const Tenant *tenant = &config->tenants.items[i];

        for (size_t j = 0; tenant->has_own_mounts && j < tenant->mounts.count; j++) {
            AUTO_FREE char *folder = NULL;
            if (mounts_resolve(config, tenant->mounts.items[j], &folder, err) < 0 ||
                isolation_make_reachable(config, folder, err) < 0)
                return error_wrap(err, "the tenant %s", tenant->name);
        }
    }
    return 0;
}

StrList mounts_find_foreign(const RunConfig *config, const Tenant *tenant)
{
    AUTO(strlist_free) StrList named = tenants_section_folders(&config->tenants);
    AUTO(strlist_free) StrList given = { 0 };
    StrList foreign = { 0 };

    if (named.count == 0)
        return foreign;
    add_folders(&given, &config->tenants.defaults.mounts);
    add_folders(&given, &tenant->mounts);
    for (size_t i = 0; i < named.count; i++) {
        AUTO_FREE char *folder = real_or_typed(named.items[i]);
        if (!strlist_has(&given, folder) && !strlist_has(&foreign, named.items[i]))
            strlist_add(&foreign, named.items[i]);
    }
    return foreign;
}

bool mounts_contain(const Tenant *tenant, const char *path)
{
    for (size_t i = 0; i < tenant->mounts.count; i++) {
        AUTO_FREE char *folder = real_or_typed(folder_of(tenant->mounts.items[i]));
        if (path_is_within(path, folder))
            return true;
    }
    return false;
}

bool mounts_would_show(const RunConfig *config, const Tenant *tenant, const char *folder)
{
    AUTO_FREE char *real = realpath(folder, NULL);
    AUTO(strlist_free) StrList known = { 0 };

    if (!real || !mounts_contain(tenant, real))
        return false;
    add_folders(&known, &config->tenants.defaults.mounts);
    for (size_t i = 0; i < config->tenants.count; i++)
        if (config->tenants.items[i].has_own_mounts)
            add_folders(&known, &config->tenants.items[i].mounts);
    return !strlist_has(&known, real);
}
