/* A mutex that is held until the end of the enclosing block. */
#pragma once

#include <pthread.h>

#include "base/cleanup.h"

static inline pthread_mutex_t *lock_take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define LOCK_GUARD(mutex)                                                                          \
    AUTO(lock_release) __attribute__((unused)) pthread_mutex_t *guard_ = lock_take(mutex)
