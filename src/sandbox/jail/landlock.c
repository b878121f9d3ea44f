#include "sandbox/jail/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"
#include "sandbox/layout.h"

/* Later than the headers of the oldest supported distribution. */
enum {
    ABI_REFER = 2, /* before it, no file can be renamed into another folder */
    ABI_TRUNCATE = 3,
    ABI_NETWORK = 4,
    ABI_SCOPES = 6,
    ABI_SOCKET_FILES = 9,
    ACCESS_REFER = 1 << 13,
    ACCESS_TRUNCATE = 1 << 14,
    ACCESS_SOCKET_FILE = 1 << 16, /* a read-only mount does not stop a connect() */
    NETWORK_CONNECT = 1 << 1,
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

static Ruleset scoped(int abi, uint64_t handled)
{
    return (Ruleset){ .handled_files = handled,
                      .scoped = abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0 };
}

static int make_ruleset(Ruleset ruleset, Error *err)
{
    long fd = syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0);

    return fd < 0 ? error_errno(err, "make a Landlock ruleset") : (int)fd;
}

static int enforce(int ruleset_fd, Error *err)
{
    if (syscall(SYS_landlock_restrict_self, ruleset_fd, 0) < 0)
        return error_errno(err, "apply Landlock");
    return 0;
}

static uint64_t programs_access(int abi)
{
    return known_access(abi) | (abi >= ABI_SOCKET_FILES ? ACCESS_SOCKET_FILE : 0);
}

static int allow_in(int ruleset_fd, const char *root, const char *path, uint64_t access, Error *err)
{
    char whole[YARD_PATH_BYTES + 32];

    stpcpy(stpcpy(whole, root), path);
    return allow(ruleset_fd, whole, access, err);
}

static int allow_writing(int ruleset_fd, const char *root, uint64_t known, Error *err)
{
    static const char *const writable[] = { SANDBOX_WRITABLE };

    for (size_t i = 0; i < ARRAY_SIZE(writable); i++)
        if (allow_in(ruleset_fd, root, writable[i], known, err) < 0)
            return error_return(err);
    return allow_in(ruleset_fd, root, SANDBOX_STAGE "/" STAGE_FAULT, ACCESS_OVERWRITE & known, err);
}

int landlock_apply(int abi, Error *err)
{
    uint64_t known = programs_access(abi);
    AUTO_CLOSE int fd = make_ruleset(scoped(abi, known), err);

    /* This root holds only what the launcher put there, and the host's is not beneath it. */
    if (fd < 0 || allow(fd, "/", ACCESS_READ, err) < 0 ||
        allow(fd, "/dev", ACCESS_OVERWRITE & known, err) < 0 ||
        allow_writing(fd, "", known, err) < 0)
        return error_return(err);
    return enforce(fd, err);
}

static int allow_if_there(int ruleset_fd, const char *path, uint64_t access, Error *err)
{
    struct stat st;

    if (stat(path, &st) < 0)
        return 0;
    return allow(ruleset_fd, path,
                 S_ISDIR(st.st_mode) ? access : access & ~LANDLOCK_ACCESS_FS_READ_DIR, err);
}

/* What the launcher has listed, and the devices. A terminal is its opener's alone, by its mode. */
static int allow_commons(int ruleset_fd, const Yard *yard, uint64_t known, Error *err)
{
    static const char *const devices[] = { "/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                           "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts" };
    AUTO_FREE char *path = alloc_printf("%s" OWN_READABLE, yard->own);
    AUTO(buffer_free) Buffer list = { 0 };

    if (file_read(AT_FDCWD, path, MIB(16), &list) < 0)
        return error_errno(err, "read %s", path);
    for (Bytes rest = buffer_bytes(&list); rest.size;)
        if (allow_if_there(ruleset_fd, bytes_split(&rest, '\0').data, ACCESS_READ, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
        if (allow_if_there(ruleset_fd, devices[i],
                           LANDLOCK_ACCESS_FS_READ_FILE | (ACCESS_OVERWRITE & known), err) < 0)
            return error_return(err);
    return 0;
}

int landlock_apply_to_lot(int abi, const Yard *yard, uid_t lot_id, Error *err)
{
    LotPath lot = yard_lot_path(yard, lot_id);
    uint64_t known = programs_access(abi);
    Ruleset ruleset = scoped(abi, known);

    /* The filter sees to this already. */
    ruleset.handled_network = abi >= ABI_NETWORK ? NETWORK_CONNECT : 0;

    AUTO_CLOSE int fd = make_ruleset(ruleset, err);
    if (fd < 0 || allow_commons(fd, yard, known, err) < 0 ||
        allow(fd, yard->own, ACCESS_READ, err) < 0 ||
        allow(fd, "/proc/self", ACCESS_READ, err) < 0 ||
        allow_in(fd, lot.text, SANDBOX_STAGE, ACCESS_READ, err) < 0 ||
        allow_in(fd, lot.text, "/etc", ACCESS_READ, err) < 0 ||
        allow_writing(fd, lot.text, known, err) < 0)
        return error_return(err);
    return enforce(fd, err);
}

int landlock_apply_to_yard(int abi, const Yard *yard, Error *err)
{
    uint64_t known = known_access(abi);
    AUTO_CLOSE int fd = make_ruleset((Ruleset){ .handled_files = known }, err);

    if (fd < 0 || allow_commons(fd, yard, known, err) < 0 ||
        allow(fd, "/proc", ACCESS_READ | (ACCESS_OVERWRITE & known), err) < 0 ||
        allow(fd, yard->folder, known, err) < 0)
        return error_return(err);
    return enforce(fd, err);
}

int landlock_allow_only_reading(int abi, const char *const *paths, Error *err)
{
    AUTO_CLOSE int fd = make_ruleset(scoped(abi, known_access(abi)), err);

    if (fd < 0)
        return fd;
    for (; *paths; paths++)
        if (allow_if_there(fd, *paths, ACCESS_READ & ~LANDLOCK_ACCESS_FS_EXECUTE, err) < 0)
            return error_return(err);
    return enforce(fd, err);
}
