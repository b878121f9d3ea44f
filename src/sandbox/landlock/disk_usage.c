#include "sandbox/landlock/disk_usage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"

enum {
    BLOCK_BYTES = 512,
    MAX_DEPTH = 256,
    MAX_NAMELESS = 4096,
};

/* More than any limit, for a run that has put its files beyond counting. */
#define UNTOLD_INODES UINT32_MAX

typedef struct Tally {
    uid_t run_uid;
    dev_t device;
    DiskSize size;
    ino_t *nameless;
    size_t nameless_count;
} Tally;

/* The run goes on meanwhile, but no link is followed, so all that is seen is in the slot. */
static void count_folder(Tally *tally, int parent_fd, const char *name, int depth)
{
    AUTO_CLOSE int fd = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    if (depth > MAX_DEPTH)
        tally->size.inodes += UNTOLD_INODES;
    if (fd < 0 || depth > MAX_DEPTH || file_list(fd, ".", &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++) {
        if (fstatat(fd, names.items[i], &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        tally->size.inodes += st.st_uid == tally->run_uid;
        if (S_ISDIR(st.st_mode))
            count_folder(tally, fd, names.items[i], depth + 1);
        else if (S_ISREG(st.st_mode) && st.st_uid == tally->run_uid && st.st_nlink)
            tally->size.bytes += (uint64_t)st.st_blocks * BLOCK_BYTES / st.st_nlink;
    }
}

static bool is_new(Tally *tally, ino_t inode)
{
    for (size_t i = 0; i < tally->nameless_count; i++)
        if (tally->nameless[i] == inode)
            return false;
    *ARRAY_PUSH(tally->nameless, tally->nameless_count) = inode;
    return true;
}

/* A session's input that has been replaced is among them. */
static void count_nameless(Tally *tally, const char *process)
{
    AUTO_FREE char *path = alloc_printf("/proc/%s/fd", process);
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO(strlist_free) StrList names = { 0 };
    struct stat st;

    file_list(fd, ".", &names);
    for (size_t i = 0; i < names.count && tally->size.inodes < UNTOLD_INODES; i++) {
        if (fstatat(fd, names.items[i], &st, 0) < 0 || !S_ISREG(st.st_mode) || st.st_nlink ||
            st.st_dev != tally->device || st.st_gid != tally->run_uid || !is_new(tally, st.st_ino))
            continue;
        tally->size.bytes += (uint64_t)st.st_blocks * BLOCK_BYTES;
        tally->size.inodes += tally->nameless_count > MAX_NAMELESS ? UNTOLD_INODES : 1;
    }
}

DiskSize disk_usage_measure(const Slot *slot, const StrList *processes)
{
    struct stat top = { 0 };

    stat(slot->path.text, &top);
    Tally tally = { .run_uid = slot->id, .device = top.st_dev };
    count_folder(&tally, AT_FDCWD, slot->path.text, 0);
    for (size_t i = 0; i < processes->count; i++)
        count_nameless(&tally, processes->items[i]);
    free(tally.nameless);
    return tally.size;
}
