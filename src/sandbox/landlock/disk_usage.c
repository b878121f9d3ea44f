#include "sandbox/landlock/disk_usage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

enum {
    BLOCK_BYTES = 512,
    MAX_DEPTH = 256,
    MAX_UNLINKED = 4096,
};

/* More than any limit, for a run that has put its files beyond counting. */
#define TOO_MANY_INODES UINT32_MAX

typedef struct DiskUsage {
    uid_t run_uid;
    dev_t device;
    DiskSize size;
    ino_t *unlinked;
    size_t unlinked_count;
} DiskUsage;

/* The run goes on meanwhile, but no link is followed, so all that is seen is in the slot. */
static void count_folder(DiskUsage *usage, int parent_fd, const char *name, int depth)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    if (depth > MAX_DEPTH)
        usage->size.inodes += TOO_MANY_INODES;
    if (fd < 0 || depth > MAX_DEPTH || file_list(fd, ".", &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        if (fstatat(fd, names.items[i], &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        usage->size.inodes += st.st_uid == usage->run_uid;
        if (S_ISDIR(st.st_mode))
            count_folder(usage, fd, names.items[i], depth + 1);
        else if (S_ISREG(st.st_mode) && st.st_uid == usage->run_uid && st.st_nlink)
            usage->size.bytes += (uint64_t)st.st_blocks * BLOCK_BYTES / st.st_nlink;
    }
}

static bool is_new(DiskUsage *usage, ino_t inode)
{
    for (size_t i = 0; i < usage->unlinked_count; i++)
        if (usage->unlinked[i] == inode)
            return false;
    *ARRAY_PUSH(usage->unlinked, usage->unlinked_count) = inode;
    return true;
}

/* A session's input that has been replaced is among them. */
static void count_unlinked(DiskUsage *usage, const char *process)
{
    AUTO_FREE char *path = alloc_printf("/proc/%s/fd", process);
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    file_list(fd, ".", &names);
    for (size_t i = 0; i < names.count && usage->size.inodes < TOO_MANY_INODES; i++) {
        if (fstatat(fd, names.items[i], &st, 0) < 0 || !S_ISREG(st.st_mode) || st.st_nlink ||
            st.st_dev != usage->device || st.st_gid != usage->run_uid || !is_new(usage, st.st_ino))
            continue;
        usage->size.bytes += (uint64_t)st.st_blocks * BLOCK_BYTES;
        usage->size.inodes += usage->unlinked_count > MAX_UNLINKED ? TOO_MANY_INODES : 1;
    }
}

DiskSize disk_usage_measure(const Slot *slot, const StrList *processes)
{
    struct stat top = { 0 };

    stat(slot->path.text, &top);
    DiskUsage usage = { .run_uid = slot->id, .device = top.st_dev };
    count_folder(&usage, AT_FDCWD, slot->path.text, 0);
    for (size_t i = 0; i < processes->count; i++)
        count_unlinked(&usage, processes->items[i]);
    free(usage.unlinked);
    return usage.size;
}
