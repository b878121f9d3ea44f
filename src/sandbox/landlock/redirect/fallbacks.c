#include "sandbox/landlock/redirect/fallbacks.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/landlock/process_files.h"
#include "sandbox/landlock/slot.h"

int fallback_open_in_proc(const char *path)
{
    char name[PROCESS_FILE_PATH_BYTES] = { 0 };
    const char *rest = path + strlen("/proc");
    int saved = errno;

    if (strncmp(path, "/proc", strlen("/proc")) != 0 || (*rest && *rest++ != '/') ||
        strlen(rest) >= sizeof(name))
        return -1;
    memcpy(name, rest, strlen(rest) + 1);

    long fd = TEMP_FAILURE_RETRY(syscall(SYS_openat2, PROCESS_FILES_FD, name));
    errno = saved;
    return (int)fd;
}

bool fallback_is_shared_folder(int folder_fd, const char *path)
{
    int saved = errno;
    struct stat st;
    bool is_shared = fstatat(folder_fd, path ? path : "", &st, AT_EMPTY_PATH) == 0 &&
                     st.st_mode == (S_IFDIR | SLOT_SHARED_MODE) &&
                     st.st_uid == slot_owner_uid(getuid());

    errno = saved;
    return is_shared;
}

void *fallback_stream(int fd)
{
    return fd < 0 ? NULL : fdopen(fd, "r");
}

void *fallback_folder(int fd)
{
    return fd < 0 ? NULL : fdopendir(fd);
}
