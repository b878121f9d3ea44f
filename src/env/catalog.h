/*
 * The environments in a state folder. Each is a manifest, environments/NAME.json, that names its
 * interpreter. One that Cloche built lives in environments/builds/, and a new build takes its place
 * by the renaming of a manifest, so that a failed one changes nothing.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define DEFAULT_ENVIRONMENT "default"

enum { MAX_ENVIRONMENT_NAME_BYTES = 64 };

/* Any field but the name may be NULL, which for an interpreter means the host's. */
typedef struct Manifest {
    char *name;
    char *python;
    char *node;
    char *node_modules;
    char *build; /* the folder that belongs to it, with its lock files */
} Manifest;

int catalog_check_name(const char *name, Error *err);

/* The manifest's path, in a new string. */
char *catalog_path(const char *state, const char *name);

/* In order. */
StrList catalog_names(const char *state);

/* Fails with ERROR_NOT_FOUND, and offers `names` in place of `name`. */
int catalog_refuse(const char *name, const StrList *names, Error *err);

/* ERROR_NOT_FOUND if there is none. */
int catalog_read(const char *state, const char *name, Manifest *manifest, Error *err);

/* Keeps a build from being swept away while the descriptor is open. Returns that, or -1. */
int catalog_hold(const Manifest *manifest);

/* The rest change the catalog, one process at a time: each needs this lock. */
int catalog_lock(const char *state, int *ret_lock_fd, Error *err);

int catalog_new_build(const char *state, Manifest *manifest, Error *err);
int catalog_write(const char *state, const Manifest *manifest, Error *err);
int catalog_remove(const char *state, const char *name, Error *err);

/* Removes the builds that no manifest names and no process holds. */
void catalog_sweep(const char *state);

void manifest_free(Manifest *manifest);
