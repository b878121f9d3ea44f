#include "cluster/protocol/env_advert.h"

#include <string.h>

#include "base/file_cache.h"
#include "cluster/protocol/rpc.h"

enum {
    MAX_ADVERTS = 256,
    MAX_PACKAGES = 100000,
    MAX_PATHS = 4096,
    MAX_MOUNT_SETS = 65536,
};

/* A service is not told where the folders are on the worker. */
static StrList mount_names(const StrList *mounts)
{
    StrList names = { 0 };

    for (size_t i = 0; i < mounts->count; i++)
        strlist_adopt(&names, alloc_substring(mounts->items[i], strcspn(mounts->items[i], "=")));
    return names;
}

Sha256 mount_set_of(const Tenant *tenant)
{
    if (!tenant->has_own_mounts)
        return (Sha256){ "" };

    AUTO(strlist_free) StrList names = mount_names(&tenant->mounts);
    strlist_sort(&names);

    AUTO_FREE char *joined = strlist_join(&names, "/");
    AUTO_FREE char *whole = alloc_printf("%s/%s", tenant->name, joined);
    return sha256_of(bytes_of(whole));
}

EnvAdvert advert_of(const EnvProbe *probe, const StrList *mounts)
{
    EnvAdvert advert = { .name = alloc_string(probe->manifest.name),
                         .origin = env_probe_origin(probe),
                         .inventory = inventory_copy(&probe->inventory),
                         .mounts = mount_names(mounts) };

    for (Language language = 0; language < language_count; language++)
        toolchain_check(&probe->toolchain, language, &advert.lacks[language]);
    return advert;
}

EnvAdverts adverts_probe(const RunConfig *config, StrList *problems)
{
    const Tenants *tenants = &config->tenants;
    AUTO(strlist_free) StrList names = env_probe_names(config, &tenants->defaults);
    EnvAdverts adverts = { 0 };
    Error err;

    for (size_t i = 0; i < tenants->count; i++)
        if (tenants->items[i].has_own_mounts)
            strlist_add(&adverts.mount_sets, mount_set_of(&tenants->items[i]).text);
    for (size_t i = 0; i < names.count && adverts.count < MAX_ADVERTS; i++) {
        AUTO(env_probe_free) EnvProbe probe = ENV_PROBE_EMPTY;

        if (env_probe_run(config, names.items[i], &probe, &err) < 0) {
            strlist_add(problems, err.message);
            continue;
        }

        EnvAdvert *advert = ARRAY_PUSH(adverts.items, adverts.count);
        *advert = advert_of(&probe, &config->mounts);
        advert->is_default =
            strcmp(advert->name, env_probe_resolve_name(config, &tenants->defaults, NULL)) == 0;
    }
    return adverts;
}

char *adverts_stamp(const RunConfig *config)
{
    AUTO(strlist_free) StrList names = catalog_names(config->state);
    Buffer stamp = { 0 };

    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = catalog_path(config->state, names.items[i]);
        buffer_printf(&stamp, "%s ", names.items[i]);
        file_cache_stamp(&stamp, path);
    }
    return buffer_take(&stamp);
}

static void codec_inventory(Codec *codec, Inventory *inventory)
{
    if (codec_value(codec, inventory->python_version != NULL, 1))
        codec_label(codec, &inventory->python_version);
    codec_labels(codec, &inventory->packages, MAX_PACKAGES);
    codec_labels(codec, &inventory->npm_packages, MAX_PACKAGES);
    codec_hash(codec, &inventory->digest);
}

void codec_adverts(Codec *codec, EnvAdverts *adverts)
{
    static const char *const origins[] = { "host", "built", "adopted", NULL };

    for (size_t i = 0; codec_next(codec, i, adverts->count, MAX_ADVERTS); i++) {
        EnvAdvert *advert = CODEC_ITEM(codec, adverts->items, adverts->count, i);

        codec_label(codec, &advert->name);
        codec_require(codec, catalog_check_name(advert->name, &(Error){ 0 }) == 0);
        CODEC_FLAG(codec, advert->is_default);
        codec_word(codec, &advert->origin, origins);
        codec_inventory(codec, &advert->inventory);
        codec_labels(codec, &advert->mounts, MAX_PATHS);
        for (Language language = 0; language < language_count; language++)
            if (codec_value(codec, advert->lacks[language].kind != 0, 1))
                codec_error(codec, &advert->lacks[language]);
    }
    codec_labels(codec, &adverts->mount_sets, MAX_MOUNT_SETS);
}

void adverts_free(EnvAdverts *adverts)
{
    for (size_t i = 0; i < adverts->count; i++)
        advert_free(&adverts->items[i]);
    free(adverts->items);
    strlist_free(&adverts->mount_sets);
    *adverts = (EnvAdverts){ 0 };
}

const EnvAdvert *adverts_find(const EnvAdverts *adverts, const char *name)
{
    for (size_t i = 0; i < adverts->count; i++)
        if (name ? strcmp(adverts->items[i].name, name) == 0 : adverts->items[i].is_default)
            return &adverts->items[i];
    return NULL;
}

EnvAdvert advert_copy(const EnvAdvert *advert, const Tenant *tenant)
{
    EnvAdvert copy = *advert;

    copy.name = alloc_string(advert->name);
    copy.inventory = inventory_copy(&advert->inventory);
    copy.mounts = mount_names(tenant->has_own_mounts ? &tenant->mounts : &advert->mounts);
    return copy;
}

void advert_free(EnvAdvert *advert)
{
    free(advert->name);
    inventory_free(&advert->inventory);
    strlist_free(&advert->mounts);
}

int advert_check(const EnvAdvert *advert, Language language, Error *err)
{
    if (!advert->lacks[language].kind)
        return 0;
    *err = advert->lacks[language];
    return error_return(err);
}

static void codec_worker_env(Codec *codec, WorkerEnv *env)
{
    codec_labels(codec, &env->visible_paths, MAX_PATHS);
    codec_labels(codec, &env->mounts, MAX_PATHS);
    CODEC_FLAG(codec, env->is_unexpected);
    if (env->is_unexpected)
        codec_inventory(codec, &env->inventory);
}

void worker_env_write(Codec *codec, const EnvInfo *env_info, const Sha256 *expected)
{
    AUTO(strlist_free) StrList mounts = mount_names(env_info->mounts);
    bool is_unexpected = strcmp(env_info->inventory->digest.text, expected->text) != 0;

    codec_worker_env(codec, &(WorkerEnv){ *env_info->visible_paths, mounts, is_unexpected,
                                          *env_info->inventory });
}

void worker_env_read(Codec *codec, WorkerEnv *env)
{
    worker_env_free(env);
    codec_worker_env(codec, env);
}

void worker_env_free(WorkerEnv *env)
{
    strlist_free(&env->visible_paths);
    strlist_free(&env->mounts);
    inventory_free(&env->inventory);
    *env = (WorkerEnv){ 0 };
}
