#include "sandbox/loan.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/install.h"
#include "base/process.h"
#include "sandbox/launcher.h"

int loan_request(const char *install_folder, const char *path, int fd, int *ret_mount_fd,
                 Error *err)
{
    AUTO_FREE char *launcher = alloc_printf("%s/" INSTALL_LAUNCHER, install_folder);
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    AUTO_CLOSE int mount_fd = -1;
    struct stat wanted;
    struct stat lent;
    pid_t pid;

    /* To the host, a sandbox's user is the one who started Cloche, or nobody if that was root. */
    if (fstat(fd, &wanted) < 0 || !S_ISREG(wanted.st_mode) ||
        !(wanted.st_mode & (geteuid() && wanted.st_uid == geteuid() ? S_IRUSR : S_IROTH)))
        return error_set(err, EACCES, "a sandbox could not read %s", path);
    if (launcher_socket_pair(SOCK_SEQPACKET, &ours, &theirs, err) < 0 ||
        process_spawn((char *[]){ launcher, "lend", (char *)path, NULL }, (char *[]){ NULL },
                      theirs, HELPER_SOCKET_FD, &pid, err) < 0)
        return error_return(err);
    fd_close(&theirs);

    int status = message_receive(ours, MESSAGE_MOUNT, NULL, &mount_fd, err);
    process_wait(pid);
    if (status < 0)
        return status;
    if (fstat(mount_fd, &lent) < 0 || lent.st_dev != wanted.st_dev || lent.st_ino != wanted.st_ino)
        return error_set(err, ESTALE, "%s has been replaced", path);
    *ret_mount_fd = TAKE_FD(mount_fd);
    return 0;
}
