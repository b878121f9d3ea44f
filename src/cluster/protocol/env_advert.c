#include "cluster/protocol/env_advert.h"

#include <string.h>

#include "backend/local/env_probe.h"
#include "cluster/protocol/rpc.h"

enum {
    MAX_OFFERS = 256,
    MAX_PACKAGES = 100000,
    MAX_PATHS = 4096,
    MAX_MOUNT_SETS = 65536,
};

/* Where the folders are on the worker is nobody else's business. */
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

Offers offers_survey(const RunConfig *config, StrList *problems)
{
    const Tenants *tenants = &config->tenants;
    AUTO(strlist_free) StrList names = survey_names(config, &tenants->usual);
    Offers offers = { 0 };
    Error err;

    for (size_t i = 0; i < tenants->count; i++)
        if (tenants->items[i].has_own_mounts)
            strlist_add(&offers.mount_sets, mount_set_of(&tenants->items[i]).text);
    for (size_t i = 0; i < names.count && offers.count < MAX_OFFERS; i++) {
        AUTO(survey_free) Survey survey = SURVEY_EMPTY;

        if (survey_take(config, names.items[i], &survey, &err) < 0) {
            strlist_add(problems, err.message);
            continue;
        }

        Offer *offer = ARRAY_PUSH(offers.items, offers.count);
        offer->name = alloc_string(names.items[i]);
        offer->is_default =
            strcmp(offer->name, survey_resolve_name(config, &tenants->usual, NULL)) == 0;
        offer->origin = survey_origin(&survey);
        offer->inventory = inventory_copy(&survey.inventory);
        offer->mounts = mount_names(&config->mounts);
        for (Language language = 0; language < language_count; language++)
            toolchain_check(&survey.toolchain, language, &offer->lacks[language]);
    }
    return offers;
}

char *offers_stamp(const RunConfig *config)
{
    AUTO(strlist_free) StrList names = catalog_names(config->state);
    Buffer stamp = { 0 };
    struct stat st;

    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = catalog_path(config->state, names.items[i]);
        if (stat(path, &st) == 0)
            buffer_printf(&stamp, "%s %ld.%ld\n", names.items[i], (long)st.st_ctim.tv_sec,
                          st.st_ctim.tv_nsec);
    }
    buffer_printf(&stamp, ".");
    return buffer_take(&stamp);
}

static void carry_inventory(Wire *wire, Inventory *inventory)
{
    if (wire_value(wire, inventory->python_version != NULL, 1))
        wire_label(wire, &inventory->python_version);
    wire_labels(wire, &inventory->packages, MAX_PACKAGES);
    wire_labels(wire, &inventory->npm_packages, MAX_PACKAGES);
    wire_hash(wire, &inventory->digest);
}

void carry_offers(Wire *wire, Offers *offers)
{
    static const char *const origins[] = { "host", "built", "adopted", NULL };

    for (size_t i = 0; wire_next(wire, i, offers->count, MAX_OFFERS); i++) {
        Offer *offer = WIRE_ITEM(wire, offers->items, offers->count, i);

        wire_label(wire, &offer->name);
        wire_require(wire, catalog_check_name(offer->name, &(Error){ 0 }) == 0);
        WIRE_FLAG(wire, offer->is_default);
        wire_word(wire, &offer->origin, origins);
        carry_inventory(wire, &offer->inventory);
        wire_labels(wire, &offer->mounts, MAX_PATHS);
        for (Language language = 0; language < language_count; language++)
            if (wire_value(wire, offer->lacks[language].kind != 0, 1))
                carry_error(wire, &offer->lacks[language]);
    }
    wire_labels(wire, &offers->mount_sets, MAX_MOUNT_SETS);
}

void offers_free(Offers *offers)
{
    for (size_t i = 0; i < offers->count; i++)
        offer_free(&offers->items[i]);
    free(offers->items);
    strlist_free(&offers->mount_sets);
    *offers = (Offers){ 0 };
}

const Offer *offers_find(const Offers *offers, const char *name)
{
    for (size_t i = 0; i < offers->count; i++)
        if (name ? strcmp(offers->items[i].name, name) == 0 : offers->items[i].is_default)
            return &offers->items[i];
    return NULL;
}

Offer offer_copy(const Offer *offer, const Tenant *tenant)
{
    Offer copy = *offer;

    copy.name = alloc_string(offer->name);
    copy.inventory = inventory_copy(&offer->inventory);
    copy.mounts = mount_names(tenant->has_own_mounts ? &tenant->mounts : &offer->mounts);
    return copy;
}

void offer_free(Offer *offer)
{
    free(offer->name);
    inventory_free(&offer->inventory);
    strlist_free(&offer->mounts);
}

int offer_check(const Offer *offer, Language language, Error *err)
{
    if (!offer->lacks[language].kind)
        return 0;
    *err = offer->lacks[language];
    return error_return(err);
}

static void carry_terrain(Wire *wire, Terrain *terrain)
{
    wire_labels(wire, &terrain->visible_paths, MAX_PATHS);
    wire_labels(wire, &terrain->mounts, MAX_PATHS);
    WIRE_FLAG(wire, terrain->is_unexpected);
    if (terrain->is_unexpected)
        carry_inventory(wire, &terrain->inventory);
}

void terrain_write(Wire *wire, const Habitat *habitat, const Sha256 *expected)
{
    AUTO(strlist_free) StrList mounts = mount_names(habitat->mounts);
    bool is_unexpected = strcmp(habitat->inventory->digest.text, expected->text) != 0;

    carry_terrain(
        wire, &(Terrain){ *habitat->visible_paths, mounts, is_unexpected, *habitat->inventory });
}

void terrain_read(Wire *wire, Terrain *terrain)
{
    terrain_free(terrain);
    carry_terrain(wire, terrain);
}

void terrain_free(Terrain *terrain)
{
    strlist_free(&terrain->visible_paths);
    strlist_free(&terrain->mounts);
    inventory_free(&terrain->inventory);
    *terrain = (Terrain){ 0 };
}
