/*
 * Where runs live when there are no namespaces.
 *
 * The yard is a folder that all of a host's Cloche processes share. Each launcher keeps Cloche's
 * own files in it, and each sandbox has a lot there: a user id, and a folder of that name that is
 * laid out as the root of a sandbox with namespaces would be.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "run/report.h"

#define YARD_OWN_PREFIX "own-"

enum {
    YARD_OWN_DIGITS = 12,
    MAX_YARD_BYTES = YARD_PATH_BYTES - 32, /* the path of a socket in a lot must fit in 108 */
};

typedef struct Yard {
    char folder[MAX_YARD_BYTES + 1]; /* empty if there are namespaces */
    char own[YARD_PATH_BYTES];       /* one launcher's, which is then SANDBOX_OWN */
    uid_t first_id;                  /* even: the id after a lot's is its init's */
    uint32_t lot_count;
} Yard;

static inline bool yard_is_used(const Yard *yard)
{
    return yard->folder[0] != '\0';
}

/* Makes the folder, or checks the one that is there, and puts its real path into the yard. */
int yard_make_folder(const char *path, Yard *yard, Error *err);

/* It is empty if there are namespaces. */
LotPath yard_lot_path(const Yard *yard, uid_t lot_id);

/* The first folder on the way to `path` that not everyone may enter, in a new string; or NULL. */
char *yard_find_barrier(const char *path);
