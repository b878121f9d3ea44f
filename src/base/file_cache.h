/*
 * Answers that took long to work out from files, kept for as long as those files stay as they were.
 * A cache entry is only ever a short cut: one that is missing, stale or damaged is as none.
 */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

typedef struct FileCache {
    char *path;
    uint64_t began_ms;
    StrList sources; /* the paths that the answer depends on, whether or not they exist */
} FileCache;

/* Appends the inode, size and time of a file or folder. `path` may be NULL. */
void file_cache_stamp(Buffer *stamp, const char *path);

/* `key_parts` is all else that the answer depends on. With no `folder`, nothing is kept. */
FileCache file_cache_open(const char *folder, const StrList *key_parts);
void file_cache_free(FileCache *cache);

bool file_cache_read(const FileCache *cache, Buffer *answer);
void file_cache_write(FileCache *cache, Bytes answer);
