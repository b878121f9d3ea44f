#include "sandbox/namespaces/idmap.h"

#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/procfs.h"
#include "sandbox/layout.h"

typedef struct OwnMap {
    Buffer identical; /* every id that exists here, mapped to itself */
    bool has_nobody;
    bool has_real_root;
} OwnMap;

static void own_map_free(OwnMap *map)
{
    buffer_free(&map->identical);
}

static int own_map_read(const char *name, OwnMap *map, Error *err)
{
    AUTO_FREE char *path = alloc_printf("/proc/self/%s", name);
    AUTO(buffer_free) Buffer text = { 0 };

    if (file_read(AT_FDCWD, path, 65536, &text) < 0)
        return error_errno(err, "read %s, which a kernel with user namespaces has", path);

    for (Bytes rest = buffer_bytes(&text); rest.size;) {
        IdMapping ids = procfs_take_mapping(&rest);

        buffer_printf(&map->identical, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ids.first,
                      ids.first, ids.count);
        map->has_nobody |= ids.first <= NOBODY_ID && NOBODY_ID - ids.first < ids.count;
        map->has_real_root |= ids.first == 0 && ids.outside == 0;
    }
    return 0;
}

int idmap_choose(Identity *ret_identity, Error *err)
{
    AUTO(own_map_free) OwnMap map = { 0 };

    *ret_identity = (Identity){ .uid = SANDBOX_ID, .gid = SANDBOX_ID };
    if (geteuid() != 0)
        return 0;
    if (own_map_read("uid_map", &map, err) < 0)
        return error_return(err);

    if (map.has_nobody)
        *ret_identity = (Identity){ .from_root = true, .uid = NOBODY_ID, .gid = NOBODY_ID };
    else if (map.has_real_root)
        return error_set(err, ERROR_FAILED,
                         "this user namespace has no user 65534, and code never runs as the "
                         "host's root; start Cloche as another user");
    return 0;
}

static int write_control(const char *process, const char *name, const char *text, Error *err)
{
    AUTO_FREE char *path = alloc_printf("/proc/%s/%s", process, name);

    return file_write(AT_FDCWD, path, text) < 0 ? error_errno(err, "write %s", path) : 0;
}

static int map_one_user(const char *process, uid_t uid, gid_t gid, Error *err)
{
    AUTO_FREE char *uids = alloc_printf("%d %u 1\n", SANDBOX_ID, uid);
    AUTO_FREE char *gids = alloc_printf("%d %u 1\n", SANDBOX_ID, gid);

    if (write_control(process, "setgroups", "deny", err) < 0 ||
        write_control(process, "uid_map", uids, err) < 0)
        return error_return(err);
    return write_control(process, "gid_map", gids, err);
}

/* Root's right to enter any folder holds only for owners that its namespace maps. */
static int map_everyone(const char *process, const char *name, Error *err)
{
    AUTO(own_map_free) OwnMap map = { 0 };

    if (own_map_read(name, &map, err) < 0)
        return error_return(err);
    return write_control(process, name, buffer_bytes(&map.identical).data, err);
}

int idmap_map_launcher(const Identity *identity, pid_t pid, Error *err)
{
    AUTO_FREE char *process = alloc_printf("%d", pid);

    if (!identity->from_root)
        return map_one_user(process, geteuid(), getegid(), err);
    if (map_everyone(process, "uid_map", err) < 0)
        return error_return(err);
    return map_everyone(process, "gid_map", err);
}

int idmap_assume(const Identity *identity, Error *err)
{
    if (!identity->from_root)
        return 0;
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(identity->gid, identity->gid, identity->gid) < 0 ||
        setresuid(identity->uid, identity->uid, identity->uid) < 0)
        return error_errno(err, "become user %u", identity->uid);

    /* The change made this process's files in /proc root's, and its children must write theirs. */
    return prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0 ? error_errno(err, "become dumpable") : 0;
}

int idmap_map_sandbox(const Identity *identity, Error *err)
{
    return map_one_user("self", identity->uid, identity->gid, err);
}
