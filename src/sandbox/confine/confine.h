/*
 * The last steps of a process that is about to become a run's program. Init's child and a
 * zygote's child both take them, so warm and cold runs are confined by the same code.
 */
#pragma once

#include "sandbox/isolation.h"

/* The descriptors that remain beside stdio. Only the first survives an execve(). */
enum {
    CONFINE_SECOND_EXEC_PIPE_FD = 3,
    CONFINE_EXEC_PIPE_FD = 4,
    CONFINE_SOCKET_FD = 5,
};

/*
 * The caller has one thread, and the capabilities that its mode's init has. Receives CONFINE on
 * *socket_fd, joins the cgroups, closes every other descriptor, gives up all privilege and answers
 * CONFINED. *socket_fd follows the socket as it moves. After a failure the process must exit.
 */
int confine_process(int *socket_fd, SlotRoot *ret_slot_root, Error *err);
