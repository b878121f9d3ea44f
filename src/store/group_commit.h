/* Group commit: threads that wait for the same file to reach the disk share one flush. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Flushes are numbered from 1, and one is under way at a time. */
typedef struct FlushGroup {
    pthread_mutex_t mutex;
    pthread_cond_t has_ended;
    uint64_t begun;
    uint64_t ended;
    uint64_t last_failed; /* or 0 */
    int cause;
    bool is_log; /* what follows a lost write is lost too, so a failure lasts until it is cleared */
} FlushGroup;

void flush_group_init(FlushGroup *group, bool is_log);
void flush_group_destroy(FlushGroup *group);

/* Returns once a flush of `fd` that began after this call has ended: 0, or -1 and errno. */
int flush_group_wait(FlushGroup *group, int fd);

/* Once all that the log held is safe elsewhere. */
void flush_group_clear_failure(FlushGroup *group);
