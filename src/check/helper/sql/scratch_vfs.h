/*
 * Where SQLite puts what does not fit its caches. A sandbox's own folders are memory, so Cloche
 * gives the helper one nameless file on a real disk, and all temporary files are parts of that.
 *
 * RLIMIT_FSIZE on that one file thus caps them all.
 */
#pragma once

#include "check/helper/reader/byte_range.h"

/* Makes it SQLite's default file system. */
void scratch_vfs_register(Scratch *scratch);

/* Whether any query has asked for the time. SQLite has that from its file system. */
bool scratch_vfs_has_read_clock(void);
