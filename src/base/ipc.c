#include "base/ipc.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef union Attachment {
    struct cmsghdr header;
    char space[CMSG_SPACE(IPC_MAX_FDS * sizeof(int))];
} Attachment;

int ipc_pair(int type, int *ret_ours, int *ret_theirs, Error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) < 0)
        return error_errno(err, "make a socket pair");
    *ret_ours = pair[0];
    *ret_theirs = pair[1];
    return 0;
}

ssize_t ipc_send(int socket_fd, Bytes bytes, const IpcFds *fds, uint64_t mark)
{
    size_t size = fds->count * sizeof(int);
    Attachment attachment = { .space = { 0 } };
    struct msghdr header = {
        .msg_iov = &(struct iovec){ (void *)bytes.data, bytes.size },
        .msg_iovlen = 1,
        .msg_control = &attachment,
        .msg_controllen = size ? CMSG_SPACE(size) : 0,
    };

    attachment.header.cmsg_len = CMSG_LEN(size);
    attachment.header.cmsg_level = SOL_SOCKET;
    attachment.header.cmsg_type = SCM_RIGHTS;
    memcpy(attachment.space + CMSG_LEN(0), fds->items, size);
    return TEMP_FAILURE_RETRY(syscall(SYS_sendmsg, socket_fd, &header, MSG_NOSIGNAL, mark));
}

ssize_t ipc_receive(int socket_fd, void *room, size_t size, int flags, IpcFds *ret_fds)
{
    Attachment attachment;
    struct msghdr header = {
        .msg_iov = &(struct iovec){ room, size },
        .msg_iovlen = 1,
        .msg_control = &attachment,
        .msg_controllen = sizeof(attachment),
    };
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &header, flags | MSG_CMSG_CLOEXEC));
    const struct cmsghdr *control = got < 0 ? NULL : CMSG_FIRSTHDR(&header);

    *ret_fds = (IpcFds){ .is_cut_short = header.msg_flags & MSG_CTRUNC };
    if (control && control->cmsg_level == SOL_SOCKET && control->cmsg_type == SCM_RIGHTS) {
        ret_fds->count = (control->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(ret_fds->items, CMSG_DATA(control), ret_fds->count * sizeof(int));
    }
    return got;
}
