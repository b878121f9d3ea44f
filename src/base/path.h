/* Paths as text. Nothing here touches a file system. */
#pragma once

#include <stdbool.h>

/* Whether `path` is `folder` or lies in it. Both must be normal. */
bool path_is_within(const char *path, const char *folder);

/* The last component, and what follows its last dot ("" if none; a dotfile has none). */
const char *path_base(const char *path);
const char *path_extension(const char *path);

/* New strings: all but the last component; `path` seen from `folder`, without "." and "..". */
char *path_parent(const char *path);
char *path_resolve(const char *folder, const char *path);

/* Why `name` can't name a file beneath some folder, or NULL if it can. */
const char *path_name_problem(const char *name);
