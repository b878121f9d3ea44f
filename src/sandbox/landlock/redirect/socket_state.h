/* What a program has done to a socket, which the socket broker replaces at bind() and connect(). */
#pragma once

#include <stdbool.h>
#include <sys/time.h>

enum { KEPT_OPTION_COUNT = 5 };

typedef struct SocketState {
    int fd;
    struct timeval options[KEPT_OPTION_COUNT]; /* that is the largest type among them */
    bool is_in_epoll_set;
} SocketState;

SocketState socket_state_save(int fd);

/* Gives it to whichever socket now has the descriptor. */
void socket_state_restore(const SocketState *state);
