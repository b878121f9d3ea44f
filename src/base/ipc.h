/* Sockets to helper processes, and passing descriptors over them. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/error.h"

enum {
    HELPER_SOCKET_FD = 3, /* where a helper finds its socket when it starts */
    IPC_MAX_FDS = 16,
};

typedef struct IpcFds {
    int items[IPC_MAX_FDS];
    size_t count;
    bool is_cut_short; /* more were sent than could be received */
} IpcFds;

/* A connected pair, of SOCK_SEQPACKET or SOCK_STREAM. */
int ipc_pair(int type, int *ret_ours, int *ret_theirs, Error *err);

/*
 * These two return as sendmsg() and recvmsg() do. `mark` goes into the call's unused fourth
 * argument, where only a seccomp filter sees it. What is received is closed on exec.
 */
ssize_t ipc_send(int socket_fd, Bytes bytes, const IpcFds *fds, uint64_t mark);
ssize_t ipc_receive(int socket_fd, void *room, size_t size, int flags, IpcFds *ret_fds);
