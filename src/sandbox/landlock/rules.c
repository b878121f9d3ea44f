#include "sandbox/landlock/rules.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/quantity.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/landlock/process_files.h"
#include "sandbox/landlock/runtime_dir.h"
#include "sandbox/layout.h"

/* What the launcher has listed, and the devices. A terminal is its opener's alone, by its mode. */
static int allow_shared_root(const Ruleset *ruleset, const RuntimeDir *runtime_dir, Error *err)
{
    static const char *const devices[] = { "/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                           "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts" };
    AUTO_FREE char *path = alloc_printf("%s" RUNTIME_READABLE, runtime_dir->files);
    AUTO(buffer_free) Buffer list = { 0 };

    if (file_read(AT_FDCWD, path, MIB(16), &list) < 0)
        return error_errno(err, "read %s", path);
    for (Bytes rest = buffer_bytes(&list); rest.size;)
        if (landlock_allow_if_there(ruleset, bytes_split(&rest, '\0').data, ACCESS_READ, err) < 0)
            return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(devices); i++)
        if (landlock_allow_if_there(ruleset, devices[i],
                                    LANDLOCK_ACCESS_FS_READ_FILE | ACCESS_OVERWRITE, err) < 0)
            return error_return(err);
    return 0;
}

/* By name, because net/ and each thread's net/ describe all the connections of the host. */
static int allow_own_process(const Ruleset *ruleset, Error *err)
{
    static const char *const names[] = {
        PROCESS_FILE_NAMES, "auxv",   "cgroup",        "fdinfo",  "gid_map", "mem",
        "mountinfo",        "mounts", "oom_score_adj", "pagemap", "uid_map",
    };

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        AUTO_FREE char *path = alloc_printf("/proc/self/%s", names[i]);

        if (landlock_allow_if_there(ruleset, path, LANDLOCK_ACCESS_FS_READ_FILE, err) < 0)
            return error_return(err);
    }
    return landlock_allow(ruleset, "", "/proc/self", LANDLOCK_ACCESS_FS_READ_DIR, err);
}

/* The filter sees to connections already. */
int rules_confine_program(int abi, const RuntimeDir *runtime_dir, const Slot *slot, Error *err)
{
    AUTO(landlock_free) Ruleset ruleset;

    if (landlock_begin(abi, GUARD_SCOPES | GUARD_SOCKET_FILES | GUARD_CONNECT, &ruleset, err) < 0 ||
        allow_shared_root(&ruleset, runtime_dir, err) < 0 ||
        landlock_allow(&ruleset, "", runtime_dir->files, ACCESS_READ, err) < 0 ||
        allow_own_process(&ruleset, err) < 0 ||
        landlock_allow(&ruleset, slot->path.text, SANDBOX_STAGE, ACCESS_READ, err) < 0 ||
        landlock_allow(&ruleset, slot->path.text, SANDBOX_MOUNTS, ACCESS_READ, err) < 0 ||
        landlock_allow_writing(&ruleset, slot->path.text, err) < 0)
        return error_return(err);
    return landlock_enforce(&ruleset, err);
}

int rules_confine_zygote(int abi, const RuntimeDir *runtime_dir, Error *err)
{
    AUTO(landlock_free) Ruleset ruleset;

    if (landlock_begin(abi, 0, &ruleset, err) < 0 ||
        allow_shared_root(&ruleset, runtime_dir, err) < 0 ||
        landlock_allow_if_there(&ruleset, "/etc/hosts", ACCESS_READ, err) < 0 ||
        landlock_allow(&ruleset, "", "/proc", ACCESS_READ | ACCESS_OVERWRITE, err) < 0 ||
        landlock_allow(&ruleset, "", runtime_dir->folder, ACCESS_ALL, err) < 0)
        return error_return(err);
    return landlock_enforce(&ruleset, err);
}
