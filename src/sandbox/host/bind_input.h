/*
 * Gives a sandbox a file without copying it: as a read-only mount of that one file, which init then
 * attaches. Only a process with a mount namespace of its own can make one, and the launcher's no
 * longer sees the host. So the mount helper does, which starts when it is first needed.
 */
#pragma once

#include <pthread.h>

#include "base/error.h"

typedef struct MountHelper {
    const char *install_folder;
    pthread_mutex_t mutex;
    pid_t pid;
    int socket_fd;
} MountHelper;

void mount_helper_init(MountHelper *helper, const char *install_folder);
void mount_helper_destroy(MountHelper *helper);

/* `fd` is the file at `path`. After any failure, copy the file instead. Any thread may ask. */
int mount_helper_bind(MountHelper *helper, const char *path, int fd, int *ret_mount_fd, Error *err);
