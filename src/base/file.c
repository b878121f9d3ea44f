#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/id.h"

enum { CHUNK_BYTES = 65536 };

int file_read_fd(int fd, size_t max_bytes, Buffer *out)
{
    for (size_t total = 0;;) {
        size_t room = total < 4096 ? 4096 : CHUNK_BYTES;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, room), room));
        if (got <= 0)
            return (int)got;

        buffer_commit(out, (size_t)got);
        total += (size_t)got;
        if (total > max_bytes) {
            errno = EFBIG;
            return -1;
        }
    }
}

int file_read(int dir_fd, const char *path, size_t max_bytes, Buffer *out)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? -1 : file_read_fd(fd, max_bytes, out);
}

int file_open_plain(const char *path)
{
    struct open_how how = { .flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                            .resolve = RESOLVE_NO_SYMLINKS };
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
    struct stat st;

    if (fd < 0 || (fstat(fd, &st) == 0 && S_ISREG(st.st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

int file_write_fd(int fd, Bytes bytes)
{
    /* For a longer write a file gets huge pages, which are slow to come by. */
    enum { MAX_WRITE_BYTES = 65536 };

    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes_head(bytes, MAX_WRITE_BYTES).size);
        if (written >= 0)
            bytes = bytes_skip(bytes, (size_t)written);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

int file_write(int dir_fd, const char *path, const char *text)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);

    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : 0;
}

int file_create(int dir_fd, const char *path, mode_t mode)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    return fd < 0 || fchmod(fd, mode) < 0 ? -1 : TAKE_FD(fd);
}

int file_create_with(int dir_fd, const char *path, mode_t mode, Bytes content)
{
    AUTO_CLOSE int fd = file_create(dir_fd, path, mode);

    return fd < 0 ? -1 : file_write_fd(fd, content);
}

int file_create_nameless(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;

    AUTO_FREE char *path = alloc_printf("%s/.scratch-XXXXXX", folder);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

int file_copy_fd(int from_fd, int to_fd)
{
    char chunk[CHUNK_BYTES];
    ssize_t got;

    do
        got = TEMP_FAILURE_RETRY(sendfile(to_fd, from_fd, NULL, 1U << 30));
    while (got > 0);
    if (got == 0 || (errno != EINVAL && errno != ENOSYS))
        return (int)got;

    /* Not everything that can be read can be spliced. */
    while ((got = TEMP_FAILURE_RETRY(read(from_fd, chunk, sizeof(chunk)))) > 0)
        if (file_write_fd(to_fd, (Bytes){ chunk, (size_t)got }) < 0)
            return -1;
    return (int)got;
}

int file_make_parents(int dir_fd, const char *path, mode_t mode)
{
    AUTO_FREE char *parent = alloc_string(path);

    for (char *slash = strchr(parent + (*parent == '/'), '/'); slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdirat(dir_fd, parent, mode) == 0 ? fchmodat(dir_fd, parent, mode, 0) < 0
                                               : errno != EEXIST)
            return -1;
        *slash = '/';
    }
    return 0;
}

typedef struct Removal {
    int top_fd;
    dev_t device;
    unsigned lifted;
} Removal;

/* A folder that lies too deep is lifted to the top, so no depth runs out of descriptors. */
static void remove_content(Removal *removal, int folder_fd, int depth)
{
    enum { MAX_DEPTH = 32 };
    AUTO(strlist_free) StrList names = { 0 };

    file_list(folder_fd, ".", &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (unlinkat(folder_fd, name, 0) == 0 || unlinkat(folder_fd, name, AT_REMOVEDIR) == 0)
            continue;
        if (depth == MAX_DEPTH) {
            removal->lifted += renameat(folder_fd, name, removal->top_fd, id_new().text) == 0;
            continue;
        }

        AUTO_CLOSE int fd = openat(folder_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat st;
        if (fd >= 0 && fstat(fd, &st) == 0 && st.st_dev == removal->device)
            remove_content(removal, fd, depth + 1);
        unlinkat(folder_fd, name, AT_REMOVEDIR);
    }
}

void file_remove_tree(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat st;

    for (bool has_more = fd >= 0 && fstat(fd, &st) == 0; has_more;) {
        Removal removal = { fd, st.st_dev, 0 };
        remove_content(&removal, fd, 0);
        has_more = removal.lifted > 0;
    }
    remove(path);
}

/* Not with opendir(), which makes three more calls and takes 32 KiB of the heap. */
int file_list(int dir_fd, const char *path, StrList *out)
{
    AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    union {
        struct dirent aligned;
        char bytes[4096];
    } chunk;
    ssize_t got = -1;

    while (fd >= 0 && (got = syscall(SYS_getdents64, fd, &chunk, sizeof(chunk))) > 0) {
        for (ssize_t at = 0; at < got;) {
            const struct dirent *entry = (void *)(chunk.bytes + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                strlist_add(out, entry->d_name);
            at += entry->d_reclen;
        }
    }
    strlist_sort(out);
    return (int)got;
}

bool file_find_number(Bytes text, const char *key, uint64_t *ret_value)
{
    while (text.size) {
        Bytes line = bytes_split(&text, '\n');
        if (!bytes_starts_with(line, key))
            continue;

        Bytes digits = bytes_trim(bytes_skip(line, strlen(key)));
        size_t count = bytes_leading_digits(digits);
        *ret_value = 0;
        for (size_t i = 0; i < count; i++)
            *ret_value = *ret_value * 10 + (uint64_t)(digits.data[i] - '0');
        if (count > 0)
            return true;
    }
    return false;
}

int file_read_number(int fd, const char *key, uint64_t *ret_value)
{
    char text[4096];
    ssize_t got = pread(fd, text, sizeof(text), 0);

    if (got < 0)
        return -1;
    if (!file_find_number((Bytes){ text, (size_t)got }, key, ret_value)) {
        errno = ENODATA;
        return -1;
    }
    return 0;
}
