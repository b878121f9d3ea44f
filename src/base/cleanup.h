/* Scope-bound ownership of descriptors and memory, so that an early return leaks nothing. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Closes *fd if it is open and marks it closed. errno is left as it was. */
static inline void fd_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int fd_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

static inline void memory_release(void *pointer)
{
    free(*(void **)pointer);
}

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_CLOSE AUTO(fd_close)
#define AUTO_FREE AUTO(memory_release)

/* Move ownership out of a variable that would otherwise release it. */
#define TAKE_FD(fd) fd_take(&(fd))
#define TAKE_PTR(pointer)                                                                          \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })
