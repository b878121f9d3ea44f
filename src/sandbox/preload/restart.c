#include "sandbox/preload/restart.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "sandbox/preload/wrap.h"

enum { MAX_LOOKUP_PAUSE_MS = 256 };

typedef int Connect(int fd, const struct sockaddr *address, socklen_t size);
typedef ssize_t SendTo(int fd, const void *data, size_t size, int flags,
                       const struct sockaddr *address, socklen_t address_size);

static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t saved;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &saved);
    return saved;
}

/* A handler may run here, and change errno. */
static void restore_signals(const sigset_t *saved)
{
    int cause = errno;

    sigprocmask(SIG_SETMASK, saved, NULL);
    errno = cause;
}

static bool was_interrupted(ssize_t result)
{
    return result < 0 && errno == EINTR;
}

int restart_connect(int fd, const struct sockaddr *address, socklen_t size)
{
    Connect *next = NEXT(connect, Connect *);
    int result = next(fd, address, size);

    if (!was_interrupted(result))
        return result;

    AUTO(restore_signals) sigset_t saved = block_signals();
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || (flags & O_NONBLOCK))
        return next(fd, address, size);

    /* Over loopback, a handshake that need not wait is over when the first call returns. */
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    result = next(fd, address, size);
    if (result < 0 && errno == EINPROGRESS)
        result = next(fd, address, size);

    int cause = errno == EALREADY || errno == EAGAIN ? EINTR : errno;
    fcntl(fd, F_SETFL, flags);
    errno = cause;
    return result;
}

/* cloche-redirect.so has its own, which also moves the address. */
__attribute__((weak))
INTERPOSE(int, connect, int fd, const struct sockaddr *address, socklen_t size)
{
    return restart_connect(fd, address, size);
}

INTERPOSE(int, socket, int family, int type, int protocol)
{
    __typeof__(socket) *next = NEXT(socket, __typeof__(socket) *);
    int fd = next(family, type, protocol);

    if (!was_interrupted(fd))
        return fd;

    AUTO(restore_signals) sigset_t saved = block_signals();
    return next(family, type, protocol);
}

/* What the second try of a send gives the program, which had asked for `flags`. */
static ssize_t as_asked(ssize_t result, int fd, int flags)
{
    if (result < 0 && errno == EAGAIN && !(flags & MSG_DONTWAIT) &&
        !(fcntl(fd, F_GETFL) & O_NONBLOCK))
        errno = EINTR;
    return result;
}

INTERPOSE(ssize_t, sendto, int fd, const void *data, size_t size, int flags,
          const struct sockaddr *address, socklen_t address_size)
{
    SendTo *next = NEXT(sendto, SendTo *);
    ssize_t sent = next(fd, data, size, flags, address, address_size);

    if (!was_interrupted(sent))
        return sent;

    AUTO(restore_signals) sigset_t saved = block_signals();
    return as_asked(next(fd, data, size, flags | MSG_DONTWAIT, address, address_size), fd, flags);
}

INTERPOSE(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags)
{
    __typeof__(sendmsg) *next = NEXT(sendmsg, __typeof__(sendmsg) *);
    ssize_t sent = next(fd, message, flags);

    if (!was_interrupted(sent))
        return sent;

    AUTO(restore_signals) sigset_t saved = block_signals();
    return as_asked(next(fd, message, flags | MSG_DONTWAIT), fd, flags);
}

INTERPOSE(int, sendmmsg, int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    __typeof__(sendmmsg) *next = NEXT(sendmmsg, __typeof__(sendmmsg) *);
    int sent = next(fd, messages, count, flags);

    if (!was_interrupted(sent))
        return sent;

    AUTO(restore_signals) sigset_t saved = block_signals();
    return (int)as_asked(next(fd, messages, count, flags | MSG_DONTWAIT), fd, flags);
}

/*
 * The C library makes a look-up's calls itself, and takes an interruption for a server's failure.
 * Without a network namespace, a look-up may also lose its place among too many at once.
 */
INTERPOSE(int, getaddrinfo, const char *name, const char *service, const struct addrinfo *hints,
          struct addrinfo **ret_addresses)
{
    __typeof__(getaddrinfo) *next = NEXT(getaddrinfo, __typeof__(getaddrinfo) *);
    int code = next(name, service, hints, ret_addresses);

    if (code != EAI_AGAIN && code != EAI_SYSTEM)
        return code;

    AUTO(restore_signals) sigset_t saved = block_signals();
    code = next(name, service, hints, ret_addresses);
    for (int pause_ms = 4; code == EAI_AGAIN && pause_ms <= MAX_LOOKUP_PAUSE_MS; pause_ms *= 2) {
        poll(NULL, 0, pause_ms);
        code = next(name, service, hints, ret_addresses);
    }
    return code;
}

/* A program built with AddressSanitizer would refuse to start after a preloaded library. */
INTERPOSE(const char *, __asan_default_options, void)
{
    return "verify_asan_link_order=0";
}
