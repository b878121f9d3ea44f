#include "sandbox/landlock/runtime_dir.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/path.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
#define HINT "name another folder with --run-folder"

enum { RUNTIME_DIR_MODE = 0711 };

static char *find_closed_folder(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');

        AUTO_FREE char *part = alloc_substring(path, (size_t)(end - path));
        struct stat st;
        if (stat(part, &st) == 0 && S_ISDIR(st.st_mode) && !(st.st_mode & S_IXOTH))
            return TAKE_PTR(part);
    }
    return NULL;
}

char *runtime_dir_find_barrier(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    char *barrier = real ? find_closed_folder(path) : NULL;

    return barrier || !real ? barrier : find_closed_folder(real);
}

/* Whoever could replace one could have root remove any folder, and put code in a run's way. */
static int check_ancestors(const char *folder, Error *err)
{
    AUTO_FREE char *parent = path_parent(folder);
    struct stat st;

    if (lstat(folder, &st) < 0 || !S_ISDIR(st.st_mode) || st.st_uid != 0)
        return error_set(err, ERROR_INVALID, "%s is not a folder of root's: " HINT, folder);
    if ((st.st_mode & (S_IWGRP | S_IWOTH)) && !(st.st_mode & S_ISVTX))
        return error_set(err, ERROR_INVALID,
                         "others can replace what is in %s: run chmod +t %s, or " HINT, folder,
                         folder);
    return strcmp(folder, "/") == 0 ? 0 : check_ancestors(parent, err);
}

static int check_folder(const char *path, const char *real, Error *err)
{
    AUTO_FREE char *barrier = runtime_dir_find_barrier(real);
    struct statvfs disk;
    struct stat st;

    if (strlen(real) > MAX_RUNTIME_DIR_BYTES || real[strspn(real, PLAIN_CHARACTERS)])
        return error_set(err, ERROR_INVALID,
                         "run-folder must be a path of at most %d letters, digits and "
                         "any of /._-, which %s is not",
                         MAX_RUNTIME_DIR_BYTES, real);
    if (lstat(path, &st) < 0 || st.st_mode != (S_IFDIR | RUNTIME_DIR_MODE))
        return error_set(err, ERROR_INVALID,
                         "%s is not a folder with mode 711: " HINT ", and Cloche makes it", path);
    if (barrier)
        return error_set(err, ERROR_INVALID, "runs can't reach %s, since %s is closed: " HINT, real,
                         barrier);
    if (statvfs(real, &disk) == 0 && (disk.f_flag & ST_NOEXEC))
        return error_set(err, ERROR_INVALID, "%s is mounted noexec: mount it with exec, or " HINT,
                         real);
    return check_ancestors(real, err);
}

int runtime_dir_make(const char *path, RuntimeDir *runtime_dir, Error *err)
{
    bool is_new = mkdir(path, RUNTIME_DIR_MODE) == 0;
    bool is_there = is_new ? chmod(path, RUNTIME_DIR_MODE) == 0 : errno == EEXIST;
    AUTO_FREE char *real = is_there ? realpath(path, NULL) : NULL;

    if (!real)
        return error_set(err, ERROR_INVALID, "make %s: %s; " HINT, path, strerror(errno));
    if (check_folder(path, real, err) < 0) {
        if (is_new)
            rmdir(path);
        return error_return(err);
    }
    snprintf(runtime_dir->folder, sizeof(runtime_dir->folder), "%s", real);
    return 0;
}
