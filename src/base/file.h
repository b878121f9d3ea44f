/* Whole reads and writes. Like system calls, these return -1 and leave the cause in errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/strlist.h"

/* Appends all that is left of `fd`; more than `max_bytes` of it is EFBIG. */
int file_read_fd(int fd, size_t max_bytes, Buffer *out);
int file_read(int dir_fd, const char *path, size_t max_bytes, Buffer *out);

/* Opens a regular file for reading, through no link. Anything else is ELOOP or EINVAL. */
int file_open_plain(const char *path);

/* Waits out short writes, and a descriptor that someone else made non-blocking. */
int file_write_fd(int fd, Bytes bytes);

/* Writes to a file that exists, such as one of the kernel's controls. */
int file_write(int dir_fd, const char *path, const char *text);

/* Makes a new file with exactly `mode`, whatever the umask. Returns its descriptor. */
int file_create(int dir_fd, const char *path, mode_t mode);
int file_create_with(int dir_fd, const char *path, mode_t mode, Bytes content);

/* Makes a file in `folder` that has no name, and opens it for reading and writing. */
int file_create_nameless(const char *folder);

/* Copies all that is left of `from_fd`. */
int file_copy_fd(int from_fd, int to_fd);

/* Makes the folders that lead to `path` with exactly `mode`, but not `path` itself. */
int file_make_parents(int dir_fd, const char *path, mode_t mode);

/* Removes all that it can, and follows no link. */
void file_remove_tree(const char *path);

/* Lists a folder in byte order, without "." and "..". */
int file_list(int dir_fd, const char *path, StrList *out);

/*
 * Reads a number from one of the kernel's small text files: the one after `key` at the start of a
 * line, or the first if `key` is empty.
 */
int file_read_number(int fd, const char *key, uint64_t *ret_value);
bool file_find_number(Bytes text, const char *key, uint64_t *ret_value);
