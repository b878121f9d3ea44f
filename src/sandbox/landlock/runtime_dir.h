/*
 * Where runs live when there are no namespaces.
 *
 * The yard is a folder that all of a host's Cloche processes share. Each launcher keeps Cloche's
 * own files in it, and each sandbox has a lot there: a user id, and a folder of that name that is
 * laid out as the root of a sandbox with namespaces would be.
 */
#pragma once

#include "sandbox/isolation.h"

#define YARD_OWN_PREFIX "own-"

enum { YARD_OWN_DIGITS = 12 };

/* Makes the folder, or checks the one that is there, and puts its real path into the yard. */
int yard_make_folder(const char *path, Yard *yard, Error *err);

/* The first folder on the way to `path` that not everyone may enter, in a new string; or NULL. */
char *yard_find_barrier(const char *path);
