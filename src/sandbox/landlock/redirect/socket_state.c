#include "sandbox/landlock/redirect/socket_state.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "sandbox/preload/wrap.h"

enum { MAX_NOTED_FDS = 65536 };

typedef int EpollCall(int epoll_fd, int operation, int fd, struct epoll_event *event);

typedef struct Registration {
    int epoll_fd;
    struct epoll_event event;
} Registration;

static const int kept_options[KEPT_OPTION_COUNT] = { SO_RCVTIMEO, SO_SNDTIMEO, SO_KEEPALIVE,
                                                     SO_REUSEADDR, SO_LINGER };

/* The last for each descriptor, which may have been closed since. */
static Registration registrations[MAX_NOTED_FDS];

INTERPOSE(int, epoll_ctl, int epoll_fd, int operation, int fd, struct epoll_event *event)
{
    int result = NEXT(epoll_ctl, EpollCall *)(epoll_fd, operation, fd, event);

    if (result == 0 && operation != EPOLL_CTL_DEL && fd < MAX_NOTED_FDS)
        registrations[fd] = (Registration){ epoll_fd, *event };
    return result;
}

static bool register_again(int fd, int operation)
{
    if (fd < 0 || fd >= MAX_NOTED_FDS)
        return false;

    Registration last = registrations[fd];
    return last.event.events &&
           NEXT(epoll_ctl, EpollCall *)(last.epoll_fd, operation, fd, &last.event) == 0;
}

/* Only a registration that still holds can be modified. */
SocketState socket_state_save(int fd)
{
    int saved = errno;
    SocketState state = { fd, .is_in_epoll_set = register_again(fd, EPOLL_CTL_MOD) };

    for (size_t i = 0; i < KEPT_OPTION_COUNT; i++)
        getsockopt(fd, SOL_SOCKET, kept_options[i], &state.options[i],
                   &(socklen_t){ sizeof(state.options[i]) });
    errno = saved;
    return state;
}

void socket_state_restore(const SocketState *state)
{
    int saved = errno;

    for (size_t i = 0; i < KEPT_OPTION_COUNT; i++)
        if (timerisset(&state->options[i]))
            setsockopt(state->fd, SOL_SOCKET, kept_options[i], &state->options[i],
                       sizeof(state->options[i]));
    if (state->is_in_epoll_set)
        register_again(state->fd, EPOLL_CTL_ADD);
    errno = saved;
}
