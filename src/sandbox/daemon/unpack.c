#include "sandbox/daemon/unpack.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/file.h"
#include "sandbox/slot_path.h"

#define TIMES(entry) ((const struct timespec[]){ (entry)->modified, (entry)->modified })

static int link_again(Tree *tree, int folder_fd, const ManifestEntry *entry)
{
    const ManifestEntry *first = &tree->manifest.entries[strtoull(entry->content, NULL, 10) - 1];
    AUTO_CLOSE int own_folder_fd = fcntl(folder_fd, F_DUPFD_CLOEXEC, 0);

    return linkat(tree_open_parent(tree, first), first->name, own_folder_fd, entry->name, 0);
}

/* What a run may read of the host's may be in /tmp too, as an interpreter or added packages are. */
static char *target_of(const Tree *tree, const char *saved)
{
    AUTO_CLOSE int fd = *tree->slot_root && *saved == '/'
                            ? open(saved, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                            : -1;

    return slot_path_of(fd < 0 ? tree->slot_root : "", saved);
}

static int try_to_make(Tree *tree, const ManifestEntry *entry)
{
    int folder_fd = tree_open_parent(tree, entry);

    if (folder_fd < 0)
        return -1;
    switch (entry->kind) {
    case ENTRY_FOLDER:
        return mkdirat(folder_fd, entry->name, S_IRWXU) < 0 && errno != EEXIST ? -1 : 0;
    case ENTRY_FILE:
        return tree->file_fd = openat(folder_fd, entry->name,
                                      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode);
    case ENTRY_HARD_LINK:
        return link_again(tree, folder_fd, entry);
    case ENTRY_FIFO:
        return mkfifoat(folder_fd, entry->name, entry->mode);
    default: {
        AUTO_FREE char *target = target_of(tree, entry->content);
        return symlinkat(target, folder_fd, entry->name);
    }
    }
}

/* A new sandbox has an empty output/, in whose place the code may have put something else. */
static int make(Tree *tree, const ManifestEntry *entry)
{
    if (try_to_make(tree, entry) >= 0)
        return 0;
    return errno != EEXIST || unlinkat(tree_open_parent(tree, entry), entry->name, AT_REMOVEDIR) < 0
               ? -1
               : try_to_make(tree, entry);
}

/* Writing has taken the bits for a user and a group away. */
static int finish_file(Tree *tree, const ManifestEntry *entry)
{
    AUTO_CLOSE int fd = TAKE_FD(tree->file_fd);
    struct stat st;

    if (futimens(fd, TIMES(entry)) < 0 || fstat(fd, &st) < 0)
        return -1;
    if ((uint64_t)st.st_size == entry->bytes && (st.st_mode & ALLPERMS) == entry->mode) {
        known_files_add(&tree->known, &st, entry->content);
        return 0;
    }
    return ftruncate(fd, (off_t)entry->bytes) < 0 || fchmod(fd, entry->mode) < 0
               ? -1
               : futimens(fd, TIMES(entry));
}

/* Returns 1 if it has to wait for a chunk. */
static int fill_file(Tree *tree, const ManifestEntry *entry, Bytes *data)
{
    const char *rest = tree->chunks_left;

    for (Chunk chunk; file_manifest_take_chunk(&rest, &chunk); tree->chunks_left = rest) {
        if (data->size < chunk.bytes)
            return 1;
        if ((chunk.offset && lseek(tree->file_fd, (off_t)chunk.offset, SEEK_SET) < 0) ||
            file_write_fd(tree->file_fd, bytes_head(*data, chunk.bytes)) < 0)
            return -1;
        *data = bytes_skip(*data, chunk.bytes);
    }
    return finish_file(tree, entry);
}

static bool is_unpacked(const ManifestEntry *entry)
{
    return entry->parent && entry->root != ROOT_INPUT;
}

/* From the inside out, now that nothing more is put into any folder. */
static void finish_others(Tree *tree)
{
    for (size_t i = tree->manifest.count; i-- > 0;) {
        const ManifestEntry *entry = &tree->manifest.entries[i];

        if (!is_unpacked(entry) || entry->kind == ENTRY_FILE || entry->kind == ENTRY_HARD_LINK)
            continue;
        utimensat(tree_open_parent(tree, entry), entry->name, TIMES(entry), AT_SYMLINK_NOFOLLOW);
        if (entry->kind != ENTRY_SYMLINK)
            (void)!fchmodat(tree_open_parent(tree, entry), entry->name, entry->mode, 0);
    }
    tree_set_manifest(tree, &(Buffer){ 0 });
}

static int advance(Tree *tree, Bytes data, CallReply *reply)
{
    for (; tree->unpacked < tree->manifest.count; tree->unpacked++) {
        const ManifestEntry *entry = &tree->manifest.entries[tree->unpacked];

        if (!is_unpacked(entry))
            continue;
        if (tree->file_fd < 0) {
            tree->chunks_left = entry->content;
            if (make(tree, entry) < 0)
                return -1;
        }

        int status = entry->kind == ENTRY_FILE ? fill_file(tree, entry, &data) : 0;
        if (status != 0)
            return status < 0 ? -1 : 0;
    }
    finish_others(tree);
    reply->value = 1;
    return 0;
}

int unpack_files(Tree *tree, const SessionCall *call, CallReply *reply)
{
    bool is_manifest = call->numbers.flags & UNPACK_IS_MANIFEST;
    Buffer text = { 0 };

    if (is_manifest)
        buffer_append(&text, call->data);
    if (is_manifest && !tree_set_manifest(tree, &text)) {
        errno = EINVAL;
        return -1;
    }

    mode_t mask = umask(0);
    int status = advance(tree, is_manifest ? bytes_of("") : call->data, reply);
    umask(mask);
    return status;
}
