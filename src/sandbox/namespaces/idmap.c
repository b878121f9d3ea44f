#include "sandbox/namespaces/idmap.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/procfs.h"
#include "sandbox/launcher/user_namespace.h"
#include "sandbox/layout.h"

int idmap_choose(uid_t *ret_id, Error *err)
{
    AUTO(buffer_free) Buffer map = { 0 };
    bool has_real_root = false;

    *ret_id = SANDBOX_ID;
    if (geteuid() == 0 && user_namespace_read("uid_map", &map, err) < 0)
        return error_return(err);
    for (Bytes rest = buffer_bytes(&map); rest.size;) {
        IdMapping ids = procfs_take_mapping(&rest);

        if (ids.first <= NOBODY_ID && NOBODY_ID - ids.first < ids.count)
            *ret_id = NOBODY_ID;
        has_real_root |= ids.first == 0 && ids.outside == 0;
    }
    if (has_real_root && *ret_id != NOBODY_ID)
        return error_set(err, ERROR_FAILED,
                         "this user namespace has no user 65534, and code never runs as the "
                         "host's root; start Cloche as another user");
    return 0;
}

static int map_one_user(const char *process, uid_t inside, uid_t uid, gid_t gid, Error *err)
{
    AUTO_FREE char *uids = alloc_printf("%u %u 1\n", inside, uid);
    AUTO_FREE char *gids = alloc_printf("%u %u 1\n", inside, gid);

    if (user_namespace_write(process, "setgroups", "deny", err) < 0 ||
        user_namespace_write(process, "uid_map", uids, err) < 0)
        return error_return(err);
    return user_namespace_write(process, "gid_map", gids, err);
}

/* Root's right to enter any folder holds only for owners that its namespace maps. */
int idmap_map_launcher(uid_t id, pid_t pid, Error *err)
{
    AUTO_FREE char *process = alloc_printf("%d", pid);

    return id == NOBODY_ID ? user_namespace_map_everyone(pid, err)
                           : map_one_user(process, SANDBOX_ID, geteuid(), getegid(), err);
}

int idmap_map_monitor(uid_t id, pid_t pid, Error *err)
{
    AUTO_FREE char *process = alloc_printf("%d", pid);

    return id == NOBODY_ID ? idmap_map_launcher(id, pid, err)
                           : map_one_user(process, NOBODY_ID, geteuid(), getegid(), err);
}

int idmap_assume(uid_t id, Error *err)
{
    if (id != NOBODY_ID)
        return 0;
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setgroups(0, NULL) < 0 ||
        setresgid(id, id, id) < 0 || setresuid(id, id, id) < 0)
        return error_errno(err, "become user %u", id);

    /* The change made this process's files in /proc root's, and its children must write theirs. */
    return prctl(PR_SET_DUMPABLE, 1, 0, 0, 0) < 0 ? error_errno(err, "become dumpable") : 0;
}

int idmap_map_sandbox(uid_t id, Error *err)
{
    return map_one_user("self", SANDBOX_ID, id, id, err);
}
