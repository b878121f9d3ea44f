#include "store/group_commit.h"

#include <errno.h>
#include <unistd.h>

#include "base/lock.h"

void flush_group_init(FlushGroup *group, bool is_log)
{
    *group = (FlushGroup){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .is_log = is_log };
}

void flush_group_destroy(FlushGroup *group)
{
    pthread_cond_destroy(&group->has_ended);
    pthread_mutex_destroy(&group->mutex);
}

/* EINVAL is from a file system that has no way to flush a folder, as some network ones are. */
static void flush_unlocked(FlushGroup *group, int fd)
{
    group->begun++;
    pthread_mutex_unlock(&group->mutex);
    int cause = (group->is_log ? fdatasync(fd) : fsync(fd)) < 0 ? errno : 0;
    pthread_mutex_lock(&group->mutex);

    group->ended++;
    if (cause && (group->is_log || cause != EINVAL)) {
        group->last_failed = group->ended;
        group->cause = cause;
    }
    pthread_cond_broadcast(&group->has_ended);
}

int flush_group_wait(FlushGroup *group, int fd)
{
    LOCK_GUARD(&group->mutex);
    uint64_t needed = group->begun + 1;

    while (group->ended < needed)
        if (group->begun == group->ended)
            flush_unlocked(group, fd);
        else
            pthread_cond_wait(&group->has_ended, &group->mutex);
    if (group->last_failed < (group->is_log ? 1 : needed))
        return 0;
    errno = group->cause;
    return -1;
}

void flush_group_clear_failure(FlushGroup *group)
{
    LOCK_GUARD(&group->mutex);

    group->last_failed = 0;
}
