#include "sandbox/host/bind_input.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/install.h"
#include "base/lock.h"
#include "base/process.h"
#include "sandbox/host/launcher_client.h"

void lender_init(Lender *lender, const char *install_folder)
{
    *lender = (Lender){ install_folder, .socket_fd = -1 };
    pthread_mutex_init(&lender->mutex, NULL);
}

static void stop(Lender *lender)
{
    if (lender->socket_fd >= 0)
        shutdown(lender->socket_fd, SHUT_RDWR);
    fd_close(&lender->socket_fd);
    if (lender->pid > 0)
        process_wait(lender->pid);
    lender->pid = 0;
}

void lender_destroy(Lender *lender)
{
    stop(lender);
    pthread_mutex_destroy(&lender->mutex);
}

static int start(Lender *lender, Error *err)
{
    AUTO_FREE char *launcher = alloc_printf("%s/" INSTALL_LAUNCHER, lender->install_folder);
    AUTO_CLOSE int theirs = -1;

    stop(lender);
    if (launcher_socket_pair(SOCK_SEQPACKET, &lender->socket_fd, &theirs, err) < 0)
        return error_return(err);
    return process_spawn((char *[]){ launcher, "lend", NULL }, (char *[]){ NULL }, theirs,
                         HELPER_SOCKET_FD, &lender->pid, err);
}

static int borrow(const Lender *lender, const Borrowing *borrowing, const struct stat *wanted,
                  int *ret_mount_fd, Error *err)
{
    AUTO_CLOSE int mount_fd = -1;
    struct stat lent;

    if (message_send(lender->socket_fd, MESSAGE_BORROW, borrowing, NULL, err) < 0 ||
        message_receive(lender->socket_fd, MESSAGE_MOUNT, NULL, &mount_fd, err) < 0)
        return error_return(err);
    if (fstat(mount_fd, &lent) < 0 || lent.st_dev != wanted->st_dev ||
        lent.st_ino != wanted->st_ino)
        return error_set(err, ERROR_FAILED, "%s has been replaced", borrowing->path);
    *ret_mount_fd = TAKE_FD(mount_fd);
    return 0;
}

int lender_lend(Lender *lender, const char *path, int fd, int *ret_mount_fd, Error *err)
{
    Borrowing borrowing = { 0 };
    struct stat wanted;

    /* To the host, a sandbox's user is the one who started Cloche, or nobody if that was root. */
    if (fstat(fd, &wanted) < 0 || !S_ISREG(wanted.st_mode) ||
        !(wanted.st_mode & (geteuid() && wanted.st_uid == geteuid() ? S_IRUSR : S_IROTH)))
        return error_set(err, ERROR_FAILED, "a sandbox could not read %s", path);
    if (snprintf(borrowing.path, sizeof(borrowing.path), "%s", path) >= (int)sizeof(borrowing.path))
        return error_set(err, ERROR_TOO_LARGE, "the path %s is too long", path);

    /* One that has died, or whose view of the host's mounts has grown old, is replaced. */
    LOCK_GUARD(&lender->mutex);
    if (lender->pid > 0 && borrow(lender, &borrowing, &wanted, ret_mount_fd, err) == 0)
        return 0;
    return start(lender, err) < 0 ? error_return(err)
                                  : borrow(lender, &borrowing, &wanted, ret_mount_fd, err);
}
