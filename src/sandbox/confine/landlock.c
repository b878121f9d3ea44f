#include "sandbox/confine/landlock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "sandbox/isolation.h"
#include "sandbox/layout.h"

/* Later than the headers of the oldest supported distribution. */
enum {
    ABI_REFER = 2, /* before it, no file can be renamed into another folder */
    ABI_TRUNCATE = 3,
    ABI_NETWORK = 4,
    ABI_SCOPES = 6,
    ABI_SOCKET_FILES = 9,
    NETWORK_CONNECT = 1 << 1,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
};

int landlock_abi(void)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    return abi >= ABI_REFER ? (int)abi : 0;
}

int landlock_begin(int abi, unsigned guards, Ruleset *ret_ruleset, Error *err)
{
    struct {
        uint64_t handled_files;
        uint64_t handled_network;
        uint64_t scoped;
    } attributes = { .handled_files = ACCESS_ALL };

    if (abi < ABI_TRUNCATE)
        attributes.handled_files &= ~(uint64_t)ACCESS_TRUNCATE;
    if (abi < ABI_SOCKET_FILES || !(guards & GUARD_SOCKET_FILES))
        attributes.handled_files &= ~(uint64_t)ACCESS_SOCKET_FILE;
    if (abi >= ABI_NETWORK && (guards & GUARD_CONNECT))
        attributes.handled_network = NETWORK_CONNECT;
    if (abi >= ABI_SCOPES && (guards & GUARD_SCOPES))
        attributes.scoped = SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS;

    long fd = syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0);
    *ret_ruleset = (Ruleset){ (int)fd, attributes.handled_files };
    return fd < 0 ? error_errno(err, "make a Landlock ruleset") : 0;
}

void landlock_free(Ruleset *ruleset)
{
    fd_close(&ruleset->fd);
}

int landlock_allow(const Ruleset *ruleset, const char *root, const char *path, uint64_t access,
                   Error *err)
{
    char joined[RUNTIME_DIR_PATH_BYTES + 32]; /* the heap would cost a zygote's fork some pages */
    const char *whole = *root ? joined : path;

    if (*root)
        stpcpy(stpcpy(joined, root), path);

    AUTO_CLOSE int fd = open(whole, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = { .allowed_access = access & ruleset->handled,
                                               .parent_fd = fd };
    if (fd < 0 ||
        syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return error_errno(err, "add a Landlock rule for %s", whole);
    return 0;
}

int landlock_allow_if_there(const Ruleset *ruleset, const char *path, uint64_t access, Error *err)
{
    struct stat st;

    if (stat(path, &st) < 0)
        return 0;
    return landlock_allow(ruleset, "", path,
                          S_ISDIR(st.st_mode) ? access : access & ~LANDLOCK_ACCESS_FS_READ_DIR,
                          err);
}

int landlock_allow_writing(const Ruleset *ruleset, const char *root, Error *err)
{
    static const char *const writable[] = { SANDBOX_WRITABLE };

    for (size_t i = 0; i < ARRAY_SIZE(writable); i++)
        if (landlock_allow(ruleset, root, writable[i], ACCESS_ALL, err) < 0)
            return error_return(err);
    for (const char *const *name = WORDS(STAGE_FIFOS); *name; name++) {
        char path[sizeof(SANDBOX_STAGE) + 16];

        stpcpy(stpcpy(path, SANDBOX_STAGE "/"), *name);
        if (landlock_allow(ruleset, root, path, ACCESS_OVERWRITE, err) < 0)
            return error_return(err);
    }
    return 0;
}

int landlock_enforce(const Ruleset *ruleset, Error *err)
{
    if (syscall(SYS_landlock_restrict_self, ruleset->fd, 0) < 0)
        return error_errno(err, "apply Landlock");
    return 0;
}
