/* The kernel's Landlock. A ruleset guards as much of what it is asked to as the kernel can. */
#pragma once

#include <linux/landlock.h>
#include <stdint.h>

#include "base/error.h"

enum {
    ACCESS_TRUNCATE = 1 << 14,    /* these two are later than the oldest supported headers */
    ACCESS_SOCKET_FILE = 1 << 16, /* a read-only mount does not stop a connect() */
    ACCESS_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_OVERWRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
    ACCESS_ALL = ((ACCESS_TRUNCATE << 1) - 1) | ACCESS_SOCKET_FILE,
};

/* Beside files. */
enum {
    GUARD_SCOPES = 1 << 0, /* signals and abstract sockets */
    GUARD_SOCKET_FILES = 1 << 1,
    GUARD_CONNECT = 1 << 2,
};

typedef struct Ruleset {
    int fd;
    uint64_t handled;
} Ruleset;

/* The kernel's Landlock version, or 0 if it has none that is of use. */
int landlock_abi(void);

/* `abi` is not 0. Free the ruleset after a failure too. */
int landlock_begin(int abi, unsigned guards, Ruleset *ret_ruleset, Error *err);
void landlock_free(Ruleset *ruleset);

/* `root` is "", or a SlotRoot that comes before a path of sandbox/layout.h. */
int landlock_allow(const Ruleset *ruleset, const char *root, const char *path, uint64_t access,
                   Error *err);
int landlock_allow_if_there(const Ruleset *ruleset, const char *path, uint64_t access, Error *err);

/* Wherever a program may write. */
int landlock_allow_writing(const Ruleset *ruleset, const char *root, Error *err);

/* Confines this process. */
int landlock_enforce(const Ruleset *ruleset, Error *err);
