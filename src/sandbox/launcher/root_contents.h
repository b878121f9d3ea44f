/* What a sandbox is given in either mode: the host's paths, and Cloche's own files. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "sandbox/root_spec.h"

/* Where the host's tree is while a root is being built. */
#define HOST "/.host"

/* None needs to exist. */
StrList furniture_shown_paths(const RootSpec *spec);
StrList furniture_hidden_paths(const RootSpec *spec);

/* These two make the folders on the way, and don't mind if the thing is there. */
int furniture_make(const char *path, bool folder, Error *err);
int furniture_link(const char *path, const char *target, Error *err);

/* A file or a tree. The target's folder is there already. */
int furniture_copy(const char *source, const char *target, mode_t mode, Error *err);

typedef struct OwnFiles {
    const char *from; /* the install folder, as this process sees it */
    const char *to;
    const char *const *extras; /* OWN_ names of the mode's own files, and then NULL */
    __typeof__(furniture_copy) *copy;
} OwnFiles;

int furniture_add_own_files(const RootSpec *spec, const OwnFiles *files, Error *err);
