#include "sandbox/jail/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "sandbox/layout.h"

/* Later than the headers of the oldest supported distribution. */
enum {
    ABI_REFER = 2, /* before it, no file can be renamed into another folder */
    ABI_TRUNCATE = 3,
    ABI_SCOPES = 6,
    ABI_SOCKET_FILES = 9,
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,
    ACCESS_SOCKET_FILE = 1 << 16, /* a read-only mount does not stop a connect() */
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
};

enum {
    ACCESS_ALL = (ACCESS_TRUNCATE << 1) - 1,
    ACCESS_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_OVERWRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
};

typedef struct Ruleset {
    uint64_t handled_files;
    uint64_t handled_network;
    uint64_t scoped;
} Ruleset;

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return abi >= ABI_REFER ? (int)abi : 0;
}

static int allow(int ruleset_fd, const char *path, uint64_t access, Error *err)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };

    if (fd < 0 ||
        syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return error_errno(err, "add a Landlock rule for %s", path);
    return 0;
}

static uint64_t known_access(int abi)
{
    return abi >= ABI_TRUNCATE ? ACCESS_ALL : ACCESS_ALL & ~ACCESS_TRUNCATE;
}

static int make_ruleset(int abi, uint64_t handled, Error *err)
{
    Ruleset ruleset = {
        .handled_files = handled,
        .scoped = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0,
    };
    long fd = syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);

    return fd < 0 ? error_errno(err, "make a Landlock ruleset") : (int)fd;
}

static int enforce(int ruleset_fd, Error *err)
{
    if (syscall(SYS_landlock_restrict_self, ruleset_fd, 0) < 0)
        return error_errno(err, "apply Landlock");
    return 0;
}

int landlock_apply(int abi, Error *err)
{
    static const char *const writable[] = { SANDBOX_WRITABLE };
    uint64_t known = known_access(abi) | (abi >= ABI_SOCKET_FILES ? ACCESS_SOCKET_FILE : 0);
    AUTO_CLOSE int fd = make_ruleset(abi, known, err);

    /* This root holds only what the launcher put there, and the host's is not beneath it. */
    if (fd < 0 || allow(fd, "/", ACCESS_READ, err) < 0 ||
        allow(fd, "/dev", ACCESS_OVERWRITE & known, err) < 0 ||
        allow(fd, SANDBOX_STAGE "/" STAGE_FAULT, ACCESS_OVERWRITE & known, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(writable); i++)
        if (allow(fd, writable[i], known, err) < 0)
            return error_return(err);
    return enforce(fd, err);
}

int landlock_allow_only_reading(int abi, const char *const *paths, Error *err)
{
    AUTO_CLOSE int fd = make_ruleset(abi, known_access(abi), err);
    struct stat st;

    if (fd < 0)
        return fd;
    for (; *paths; paths++) {
        if (stat(*paths, &st) < 0)
            continue;

        uint64_t listing = S_ISDIR(st.st_mode) ? LANDLOCK_ACCESS_FS_READ_DIR : 0;
        if (allow(fd, *paths, LANDLOCK_ACCESS_FS_READ_FILE | listing, err) < 0)
            return error_return(err);
    }
    return enforce(fd, err);
}
