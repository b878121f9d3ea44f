/* The few kinds of mount that the launcher and init make, each in a namespace of its own. */
#pragma once

#include "base/error.h"

/* Mounts a new file system, never with set-user-id programs. */
int mount_new(const char *type, const char *target, unsigned long flags, const char *options,
              Error *err);

/* Binds `source`, and what is mounted within it, to `target`, with the same restrictions. */
int mount_bind(const char *source, const char *target, Error *err);

/* The same, read-only and without devices or set-user-id programs, all the way down. */
int mount_bind_read_only(const char *source, const char *target, Error *err);

/* Makes one mount read-only, and not those within it. */
int mount_seal(const char *target, Error *err);

/* Covers a file or folder with an empty one. A path that does not exist needs no cover. */
int mount_cover(const char *target, Error *err);

/* Makes a mount of `path` that is attached nowhere, and restricted as a read-only bind is. */
int mount_detach_read_only(const char *path, int *ret_fd, Error *err);

/* Makes a new file system that is attached nowhere. */
int mount_detach_new(const char *type, int *ret_fd, Error *err);
int mount_attach(int mount_fd, const char *target, Error *err);
