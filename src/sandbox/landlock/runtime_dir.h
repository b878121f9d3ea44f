/*
 * Where runs live when there are no namespaces.
 *
 * The runtime directory is a folder that all of a host's Cloche processes share. Each launcher
 * keeps the runtime files in it, and each sandbox has a slot there: a user id, and a folder of
 * that name that is laid out as the root of a sandbox with namespaces would be.
 */
#pragma once

#include "sandbox/isolation.h"

/* What this mode adds to the runtime files. The last two list paths, each ended by a NUL. */
#define RUNTIME_LANDLOCK_FILTER "/landlock-filter.bpf"
#define RUNTIME_REDIRECT "/cloche-redirect.so"
#define RUNTIME_READABLE "/readable"
#define RUNTIME_UNREDIRECTED "/unredirected"

#define RUNTIME_FILES_PREFIX "own-"

enum { RUNTIME_FILES_DIGITS = 12 };

/* Makes the folder, or checks the one that is there, and sets `folder` to its real path. */
int runtime_dir_make(const char *path, RuntimeDir *runtime_dir, Error *err);

/* The first folder on the way to `path` that not everyone may enter, in a new string; or NULL. */
char *runtime_dir_find_barrier(const char *path);
