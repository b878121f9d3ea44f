#include "base/cancel.h"

#include <unistd.h>

void cancel_watch(const Cancel *cancel, struct pollfd *fds)
{
    fds[0] = (struct pollfd){ .fd = cancel->request_fd, .events = POLLIN };
    fds[1] = (struct pollfd){ .fd = cancel->caller_fd, .events = POLLRDHUP };
}

bool cancel_fired(const struct pollfd *fds)
{
    return fds[0].revents || fds[1].revents;
}

int cancel_wait(const Cancel *cancel, int fd, int timeout_ms)
{
    struct pollfd fds[CANCEL_FDS + 1] = { [CANCEL_FDS] = { .fd = fd, .events = POLLIN } };

    cancel_watch(cancel, fds);
    if (TEMP_FAILURE_RETRY(poll(fds, CANCEL_FDS + 1, timeout_ms)) < 0)
        return -ERROR_FAILED;
    if (cancel_fired(fds))
        return -ERROR_CANCELLED;
    return fds[CANCEL_FDS].revents ? 0 : -ERROR_TIMEOUT;
}
