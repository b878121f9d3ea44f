/*
 * Gives a sandbox a file without copying it: as a read-only mount of that one file, which init then
 * attaches. Only a process with a mount namespace of its own can make one, and the launcher's no
 * longer sees the host. So a helper does, the lender, which starts when it is first needed.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

typedef struct Lender {
    const char *install_folder;
    pthread_mutex_t mutex;
    pid_t pid;
    int socket_fd;
    atomic_uint asked_ahead;
} Lender;

void lender_init(Lender *lender, const char *install_folder);
void lender_destroy(Lender *lender);

/* Has a mount made meanwhile, if that is no trouble. Gives the socket that will bring it, or -1. */
int lender_ask_ahead(Lender *lender, const char *path);

/* Closes such a socket, unless lender_lend() has. */
void lender_forgo(Lender *lender, int *answer_fd);

/*
 * `fd` is the file at `path`, open, and *answer_fd such a socket or -1. After any failure, copy the
 * file instead. Any thread may ask.
 */
int lender_lend(Lender *lender, const char *path, int fd, int *answer_fd, int *ret_mount_fd,
                Error *err);
