#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "store/group_commit.h"
#include "unit.h"

enum { LATECOMERS = 7 };

/* The stand-ins below see to it that the first flush lasts until `awaited` threads wait for it. */
static atomic_int awaited, waits, flushes, cause;

int fdatasync(int fildes)
{
    (void)fildes;
    flushes++;
    while (waits < awaited)
        sched_yield();
    errno = cause;
    return cause ? -1 : 0;
}

int fsync(int fd)
{
    return fdatasync(fd);
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    waits++;
    return pthread_cond_timedwait(cond, mutex, &(struct timespec){ .tv_sec = time(NULL) + 3600 });
}

static void *wait_for_flush(void *group)
{
    return flush_group_wait(group, -1) == 0 ? group : NULL;
}

static void those_who_come_during_a_flush_share_the_next(void **state)
{
    pthread_t threads[1 + LATECOMERS];
    FlushGroup group;

    (void)state;
    flush_group_init(&group, true);
    awaited = LATECOMERS;
    for (int i = 0; i <= LATECOMERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, wait_for_flush, &group), 0);
    for (int i = 0; i <= LATECOMERS; i++) {
        void *result;

        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(flushes, 2);
    flush_group_destroy(&group);
}

static void a_failure_lasts_only_for_a_log(void **state)
{
    (void)state;
    awaited = 0;
    for (int is_log = 0; is_log <= 1; is_log++) {
        FlushGroup group;

        flush_group_init(&group, is_log);
        cause = EIO;
        assert_int_equal(flush_group_wait(&group, -1), -1);
        assert_int_equal(errno, EIO);
        cause = 0;
        assert_int_equal(flush_group_wait(&group, -1), is_log ? -1 : 0);
        flush_group_clear_failure(&group);
        assert_int_equal(flush_group_wait(&group, -1), 0);
        flush_group_destroy(&group);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(those_who_come_during_a_flush_share_the_next),
        cmocka_unit_test(a_failure_lasts_only_for_a_log),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
