/* An environment as a worker describes it to a service. */
#pragma once

#include "backend/backend.h"
#include "cluster/protocol/codec.h"
#include "config/config.h"

typedef struct Offer {
    char *name;
    bool is_default;
    const char *origin;
    Inventory inventory;
    StrList mounts;
    Error lacks[MAX_LANGUAGES]; /* the code is 0 for a language that it has */
} Offer;

typedef struct Offers {
    Offer *items;
    size_t count;
    StrList mount_sets; /* of the tenants that have mounts of their own */
} Offers;

/*
 * Stands for a tenant and the names of its own mounts, on which a service and a worker must agree.
 * It is empty for one that has the general mounts.
 */
Sha256 mount_set_of(const Tenant *tenant);

/* This machine's. One that is broken is left out, with a line in `problems`. */
Offers offers_survey(const RunConfig *config, StrList *problems);

/* It is another once an environment has been made, replaced or removed. A new string. */
char *offers_stamp(const RunConfig *config);

void carry_offers(Wire *wire, Offers *offers);
void offers_free(Offers *offers);

/* NULL stands for the default one. */
const Offer *offers_find(const Offers *offers, const char *name);

/* As that tenant gets it: with its own mounts, if it has any. */
Offer offer_copy(const Offer *offer, const Tenant *tenant);
void offer_free(Offer *offer);
int offer_check(const Offer *offer, Language language, Error *err);

/* What a run finds where it has landed. The packages come along only if they were not expected. */
typedef struct Terrain {
    StrList visible_paths;
    StrList mounts;
    bool is_unexpected;
    Inventory inventory;
} Terrain;

void terrain_write(Wire *wire, const Habitat *habitat, const Sha256 *expected);
void terrain_read(Wire *wire, Terrain *terrain);
void terrain_free(Terrain *terrain);
