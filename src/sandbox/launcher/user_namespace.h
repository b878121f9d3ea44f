/* The files in /proc that give a user namespace its ids, for any mode that makes one. */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/error.h"

/* This process's uid_map or gid_map. */
int user_namespace_read(const char *name, Buffer *text, Error *err);

/* `process` is an id, or "self". */
int user_namespace_write(const char *process, const char *name, const char *text, Error *err);

/* From outside: gives a process's new namespace every id of this one, unchanged. */
int user_namespace_map_everyone(pid_t pid, Error *err);
