/*
 * Answers that took long to work out from files, kept for as long as those files stay as they were.
 * A memo is only ever a short cut: one that is missing, stale or damaged is as none.
 */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

typedef struct Memo {
    char *path;
    uint64_t began_ms;
    StrList sources; /* the paths that the answer depends on, whether or not they exist */
} Memo;

/* Appends the inode, size and time of a file or folder. `path` may be NULL. */
void memo_stamp(Buffer *stamp, const char *path);

/* `question` is all else that the answer depends on. With no `folder`, nothing is kept. */
Memo memo_open(const char *folder, const StrList *question);
void memo_free(Memo *memo);

bool memo_recall(const Memo *memo, Buffer *answer);
void memo_keep(Memo *memo, Bytes answer);
