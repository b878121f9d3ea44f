#include "sandbox/host/bind_input.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/install.h"
#include "base/lock.h"
#include "base/process.h"
#include "sandbox/host/launcher_client.h"

void mount_helper_init(MountHelper *helper, const char *install_folder)
{
    *helper = (MountHelper){ install_folder, .socket_fd = -1 };
    pthread_mutex_init(&helper->mutex, NULL);
}

static void stop(MountHelper *helper)
{
    if (helper->socket_fd >= 0)
        shutdown(helper->socket_fd, SHUT_RDWR);
    fd_close(&helper->socket_fd);
    if (helper->pid > 0)
        process_wait(helper->pid);
    helper->pid = 0;
}

void mount_helper_destroy(MountHelper *helper)
{
    stop(helper);
    pthread_mutex_destroy(&helper->mutex);
}

static int start(MountHelper *helper, Error *err)
{
    AUTO_FREE char *launcher = alloc_printf("%s/" INSTALL_LAUNCHER, helper->install_folder);
    AUTO_CLOSE int theirs = -1;

    stop(helper);
    if (launcher_socket_pair(SOCK_SEQPACKET, &helper->socket_fd, &theirs, err) < 0)
        return error_return(err);
    return process_spawn((char *[]){ launcher, "mount-helper", NULL }, (char *[]){ NULL }, theirs,
                         HELPER_SOCKET_FD, &helper->pid, err);
}

static int request_mount(const MountHelper *helper, const MountRequest *request,
                         const struct stat *wanted, int *ret_mount_fd, Error *err)
{
    AUTO_CLOSE int mount_fd = -1;
    struct stat bound;

    if (message_send(helper->socket_fd, MESSAGE_MOUNT_REQUEST, request, NULL, err) < 0 ||
        message_receive(helper->socket_fd, MESSAGE_MOUNT, NULL, &mount_fd, err) < 0)
        return error_return(err);
    if (fstat(mount_fd, &bound) < 0 || bound.st_dev != wanted->st_dev ||
        bound.st_ino != wanted->st_ino)
        return error_set(err, ERROR_FAILED, "%s has been replaced", request->path);
    *ret_mount_fd = TAKE_FD(mount_fd);
    return 0;
}

int mount_helper_bind(MountHelper *helper, const char *path, int fd, int *ret_mount_fd, Error *err)
{
    MountRequest request = { 0 };
    struct stat wanted;

    /* To the host, a sandbox's user is the one who started Cloche, or nobody if that was root. */
    if (fstat(fd, &wanted) < 0 || !S_ISREG(wanted.st_mode) ||
        !(wanted.st_mode & (geteuid() && wanted.st_uid == geteuid() ? S_IRUSR : S_IROTH)))
        return error_set(err, ERROR_FAILED, "a sandbox could not read %s", path);
    if (snprintf(request.path, sizeof(request.path), "%s", path) >= (int)sizeof(request.path))
        return error_set(err, ERROR_TOO_LARGE, "the path %s is too long", path);

    /* One that has died, or whose view of the host's mounts has grown old, is replaced. */
    LOCK_GUARD(&helper->mutex);
    if (helper->pid > 0 && request_mount(helper, &request, &wanted, ret_mount_fd, err) == 0)
        return 0;
    return start(helper, err) < 0 ? error_return(err)
                                  : request_mount(helper, &request, &wanted, ret_mount_fd, err);
}
