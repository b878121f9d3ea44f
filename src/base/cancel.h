/* The ways in which a caller can cancel a run. Whatever waits for long also polls these. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct Cancel {
    int request_fd; /* readable once the run is to stop, or -1; never read */
    int caller_fd;  /* a socket whose hanging up stops the run, or -1 */
} Cancel;

enum { CANCEL_FDS = 2 };

#define CANCEL_NEVER (&(const Cancel){ -1, -1 })

/* Fills CANCEL_FDS entries of a poll set, and reads them afterwards. */
void cancel_watch(const Cancel *cancel, struct pollfd *fds);
bool cancel_fired(const struct pollfd *fds);

/*
 * Waits for `fd` to be readable or hung up, for ever if `timeout_ms` is -1. Returns 0,
 * -ERROR_CANCELLED or -ERROR_TIMEOUT.
 */
int cancel_wait(const Cancel *cancel, int fd, int timeout_ms);
