#include "sandbox/launcher/user_namespace.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/procfs.h"

int user_namespace_read(const char *name, Buffer *text, Error *err)
{
    AUTO_FREE char *path = alloc_printf("/proc/self/%s", name);

    if (file_read(AT_FDCWD, path, 65536, text) < 0)
        return error_errno(err, "read %s, which a kernel with user namespaces has", path);
    return 0;
}

int user_namespace_write(const char *process, const char *name, const char *text, Error *err)
{
    AUTO_FREE char *path = alloc_printf("/proc/%s/%s", process, name);

    return file_write(AT_FDCWD, path, text) < 0 ? error_errno(err, "write %s", path) : 0;
}

static int copy_map(const char *process, const char *name, Error *err)
{
    AUTO(buffer_free) Buffer ours = { 0 };
    AUTO(buffer_free) Buffer theirs = { 0 };

    if (user_namespace_read(name, &ours, err) < 0)
        return error_return(err);
    for (Bytes rest = buffer_bytes(&ours); rest.size;) {
        IdMapping ids = procfs_take_mapping(&rest);
        buffer_printf(&theirs, "%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ids.first, ids.first,
                      ids.count);
    }
    return user_namespace_write(process, name, buffer_bytes(&theirs).data, err);
}

int user_namespace_map_everyone(pid_t pid, Error *err)
{
    AUTO_FREE char *process = alloc_printf("%d", pid);

    if (copy_map(process, "uid_map", err) < 0)
        return error_return(err);
    return copy_map(process, "gid_map", err);
}
