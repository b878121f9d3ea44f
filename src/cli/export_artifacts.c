#include "cli/export_artifacts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"

/* Makes and enters each folder of `name` in turn, and never through a link. */
static int open_parent(int root_fd, const char *name)
{
    int fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);

    for (Bytes rest = bytes_of(name); fd >= 0 && memchr(rest.data, '/', rest.size);) {
        AUTO_FREE char *part = bytes_to_string(bytes_split(&rest, '/'));
        AUTO_CLOSE int parent_fd = fd;

        if (mkdirat(parent_fd, part, 0777) < 0 && errno != EEXIST)
            return -1;
        fd = openat(parent_fd, part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

static bool holds_the_same(int folder_fd, const char *base, const StoredFile *file)
{
    AUTO_CLOSE int fd = openat(folder_fd, base, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat st;
    Sha256 hash;

    return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) &&
           (uint64_t)st.st_size == file->bytes && sha256_of_file(fd, &hash) == 0 &&
           strcmp(hash.text, file->sha256.text) == 0;
}

/* summary.csv, summary-2.csv, summary-3.csv... */
static char *numbered(const char *name, int number)
{
    const char *extension = path_extension(name);
    int stem = (int)(*extension ? (size_t)(extension - 1 - name) : strlen(name));

    return number == 1 ? alloc_string(name)
                       : alloc_printf("%.*s-%d%s", stem, name, number, name + stem);
}

/* Returns -1, with errno as it was. */
static int discard(int folder_fd, const char *base)
{
    int cause = errno;

    unlinkat(folder_fd, base, 0);
    errno = cause;
    return -1;
}

/* Fails with EEXIST if the name is taken, and leaves nothing behind if the disk is full. */
static int write_new(int folder_fd, const char *base, int from_fd)
{
    AUTO_CLOSE int fd = openat(folder_fd, base, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return -1;
    return file_copy_fd(from_fd, fd) == 0 ? 0 : discard(folder_fd, base);
}

static int replace(int folder_fd, const char *base, int from_fd)
{
    AUTO_FREE char *draft = alloc_printf(".cloche-%s", id_new().text);

    if (write_new(folder_fd, draft, from_fd) < 0)
        return -1;
    return renameat(folder_fd, draft, folder_fd, base) == 0 ? 0 : discard(folder_fd, draft);
}

static int place(Export *export, int root_fd, const StoredFile *file, int from_fd, Error *err)
{
    AUTO_CLOSE int folder_fd = open_parent(root_fd, file->name);

    for (int number = 1; folder_fd >= 0; number++) {
        AUTO_FREE char *name = numbered(file->name, number);
        const char *base = path_base(name);

        if (holds_the_same(folder_fd, base, file) ||
            (export->overwrite ? replace : write_new)(folder_fd, base, from_fd) == 0) {
            strlist_adopt(&export->paths, alloc_printf("%s/%s", export->folder, name));
            if (number > 1)
                strlist_adopt(&export->kept, alloc_printf("%s/%s", export->folder, file->name));
            return 0;
        }
        if (errno != EEXIST || export->overwrite)
            break;
    }
    return error_errno(err, "write %s/%s", export->folder, file->name);
}

int export_artifacts(Export *export, const Store *store, const Outputs *outputs, Error *err)
{
    AUTO_FREE char *inside = alloc_printf("%s/", export->folder);
    const StoredFiles *artifacts = &outputs->artifacts;
    size_t count = artifacts->count + outputs->displays.count;
    mode_t mask = umask(0);

    umask(mask);
    if (count == 0)
        return 0;

    AUTO_CLOSE int root_fd = file_make_parents(AT_FDCWD, inside, 0777 & ~mask) < 0
                                 ? -1
                                 : open(export->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return error_errno(err, "open the folder %s", export->folder);

    for (size_t i = 0; i < count; i++) {
        const StoredFile *file = i < artifacts->count
                                     ? &artifacts->items[i]
                                     : &outputs->displays.items[i - artifacts->count];
        AUTO_CLOSE int fd = -1;
        if (store_open_bytes(store, &file->id, &fd, err) < 0 ||
            place(export, root_fd, file, fd, err) < 0)
            return error_return(err);
    }
    return 0;
}

void export_free(Export *export)
{
    strlist_free(&export->paths);
    strlist_free(&export->kept);
}
