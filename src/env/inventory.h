/*
 * What an environment holds, read from the installers' own records, and a digest over it. Building
 * the same lock file on the same interpreter gives the same digest, wherever it is built.
 */
#pragma once

#include <jansson.h>

#include "base/sha256.h"
#include "base/strlist.h"

typedef struct Inventory {
    char *python_version; /* NULL if there is no Python */
    StrList packages;     /* NAME=VERSION, in order; a name as PyPI normalizes it */
    StrList npm_packages;
    Sha256 digest;
} Inventory;

/* Any of the strings may be NULL. */
typedef struct InventorySources {
    const char *cache;        /* a folder for cache entries */
    const char *python_build; /* sys.version and the machine */
    const StrList *package_folders;
    const char *node;
    const char *node_modules;
} InventorySources;

Inventory inventory_take(const InventorySources *sources);
Inventory inventory_copy(const Inventory *inventory);
void inventory_free(Inventory *inventory);

bool inventory_has(const Inventory *inventory, Bytes package);

/* A list of packages as an object from name to version. */
json_t *inventory_packages_to_json(const StrList *packages);
