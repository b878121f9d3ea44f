#include "sandbox/cgroup/host_memory.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/quantity.h"
#include "sandbox/cgroup/root.h"

/* "max", or a file that is not there, is no limit. */
static uint64_t read_limit(const char *folder, const char *file, const char *key)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);
    AUTO(buffer_free) Buffer text = { 0 };
    uint64_t bytes;

    file_read(AT_FDCWD, path, KIB(64), &text);
    return file_find_number(buffer_bytes(&text), key, &bytes) ? bytes : UINT64_MAX;
}

uint64_t host_memory_bytes(void)
{
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    int version;
    AUTO_FREE char *folder = cgroup_tree_own_memory_folder(&version);

    if (folder && version == 1) {
        uint64_t limit = read_limit(folder, "memory.stat", "hierarchical_memory_limit ");
        return MIN(bytes, limit);
    }
    while (folder && folder[1]) {
        AUTO_FREE char *child = folder;
        uint64_t hard = read_limit(child, "memory.max", "");
        uint64_t soft = read_limit(child, "memory.high", "");

        bytes = MIN(bytes, MIN(hard, soft));
        folder = path_parent(child);
    }
    return bytes;
}

int host_memory_open_kills(void)
{
    int version;
    AUTO_FREE char *folder = cgroup_tree_own_memory_folder(&version);
    const char *file = folder && version == 1 ? "memory.oom_control" : "memory.events.local";
    AUTO_FREE char *path = folder ? alloc_printf("%s/%s", folder, file) : NULL;

    return path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

uint64_t host_memory_count_kills(int fd)
{
    uint64_t count = 0;

    return fd >= 0 && file_read_number(fd, "oom_kill ", &count) == 0 ? count : 0;
}
