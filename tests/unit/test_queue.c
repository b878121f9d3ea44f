#include "engine/queue.h"
#include "unit.h"

static int join_as(Queue *queue, QueueEntry *queue_entry, const char *tenant, uint64_t weight)
{
    Error err;

    *queue_entry = (QueueEntry){ .id = id_new(), .tenant = tenant, .share.weight = weight };
    return queue_join(queue, queue_entry, &err);
}

static int join(Queue *queue, QueueEntry *queue_entry)
{
    return join_as(queue, queue_entry, "one", 0);
}

static bool is_readable(int fd)
{
    return cancel_wait(CANCEL_NEVER, fd, 0) == 0;
}

static bool may_start(const QueueEntry *queue_entry)
{
    return queue_entry->turn_fd < 0 || is_readable(queue_entry->turn_fd);
}

static void turns_come_in_order_and_only_from_a_worker(void **state UNUSED)
{
    AUTO(queue_destroy) Queue queue;
    QueueEntry entries[6];

    queue_init(&queue, 2, 3);
    for (int i = 0; i < 5; i++) {
        assert_row(i, join(&queue, &entries[i]) == 0);
        assert_row(i, may_start(&entries[i]) == (i < 2));
    }
    assert_int_equal(join(&queue, &entries[5]), -ERROR_BUSY);

    queue_leave(&queue, &entries[2]);
    assert_false(may_start(&entries[3]));
    queue_leave(&queue, &entries[1]);
    assert_true(may_start(&entries[3]));
    assert_false(may_start(&entries[4]));

    assert_int_equal(join(&queue, &entries[5]), 0);
    queue_leave(&queue, &entries[0]);
    assert_true(may_start(&entries[4]));
    assert_false(may_start(&entries[5]));
    for (int i = 3; i < 6; i++) {
        assert_row(i, queue_wait(&entries[i], CANCEL_NEVER) == 0);
        queue_leave(&queue, &entries[i]);
    }
}

static void cancelling_all_outranks_a_turn(void **state UNUSED)
{
    AUTO(queue_destroy) Queue queue;
    QueueEntry entries[2];

    queue_init(&queue, 1, 1);
    assert_int_equal(join(&queue, &entries[0]), 0);
    assert_int_equal(join(&queue, &entries[1]), 0);
    queue_cancel_all(&queue);
    for (int i = 0; i < 2; i++) {
        assert_row(i, queue_wait(&entries[i], &(Cancel){ entries[i].cancel_fd, -1 }) ==
                          -ERROR_CANCELLED);
        queue_leave(&queue, &entries[i]);
    }
}

static void tenants_that_come_and_go_do_not_keep_another_out(void **state UNUSED)
{
    AUTO(queue_destroy) Queue queue;
    QueueEntry first;
    QueueEntry patient;
    QueueEntry later;

    queue_init(&queue, 1, 8);
    assert_int_equal(join_as(&queue, &first, "first", 0), 0);
    assert_int_equal(join_as(&queue, &patient, "patient", 0), 0);
    assert_int_equal(join_as(&queue, &later, "later", 0), 0);
    queue_leave(&queue, &first);
    assert_true(may_start(&patient));
    assert_false(may_start(&later));
    queue_leave(&queue, &patient);
    queue_leave(&queue, &later);
}

static void workers_are_divided_by_weight(void **state UNUSED)
{
    AUTO(queue_destroy) Queue queue;
    QueueEntry earlier[4];
    QueueEntry light[4];
    QueueEntry heavy[4];

    queue_init(&queue, 4, 8);
    for (int i = 0; i < 4; i++)
        assert_row(i, join(&queue, &earlier[i]) == 0);
    for (int i = 0; i < 4; i++) {
        assert_row(i, join_as(&queue, &light[i], "light", 1) == 0);
        assert_row(i, join_as(&queue, &heavy[i], "heavy", 3) == 0);
    }
    for (int i = 0; i < 4; i++)
        queue_leave(&queue, &earlier[i]);
    for (int i = 0; i < 4; i++)
        assert_row(i, may_start(&light[i]) == (i < 1) && may_start(&heavy[i]) == (i < 3));
    for (int i = 0; i < 4; i++) {
        queue_leave(&queue, &light[i]);
        queue_leave(&queue, &heavy[i]);
    }
}

static void runs_that_may_exceed_it_keep_no_other_tenant_out(void **state UNUSED)
{
    AUTO(queue_destroy) Queue queue;
    QueueEntry patient[8];
    QueueEntry others[2];

    queue_init(&queue, 1, 2);
    for (int i = 0; i < 8; i++) {
        patient[i] = (QueueEntry){ .id = id_new(), .tenant = "one", .may_exceed_queue = true };
        assert_row(i, queue_join(&queue, &patient[i], &(Error){ 0 }) == 0);
    }
    assert_int_equal(join(&queue, &others[0]), -ERROR_BUSY);
    assert_int_equal(join_as(&queue, &others[0], "another", 1), 0);
    assert_int_equal(join_as(&queue, &others[1], "another", 1), -ERROR_BUSY);

    queue_leave(&queue, &others[0]);
    for (int i = 0; i < 8; i++)
        queue_leave(&queue, &patient[i]);
}

typedef struct Waiter {
    Queue queue;
    QueueEntry queue_entry;
} Waiter;

static void *leave_when_cancelled(void *context)
{
    Waiter *waiter = context;

    cancel_wait(CANCEL_NEVER, waiter->queue_entry.cancel_fd, -1);
    queue_leave(&waiter->queue, &waiter->queue_entry);
    return NULL;
}

static void only_its_tenant_cancels_a_run_and_waits_for_it(void **state UNUSED)
{
    Id unknown = id_new();
    Waiter waiter;
    pthread_t thread;

    queue_init(&waiter.queue, 1, 0);
    assert_int_equal(join(&waiter.queue, &waiter.queue_entry), 0);
    assert_int_equal(pthread_create(&thread, NULL, leave_when_cancelled, &waiter), 0);

    assert_false(queue_cancel(&waiter.queue, "another", &waiter.queue_entry.id));
    assert_false(queue_cancel(&waiter.queue, "one", &unknown));
    assert_true(queue_cancel(&waiter.queue, "one", &waiter.queue_entry.id));
    assert_int_equal(queue_load(&waiter.queue).at_work, 0);
    pthread_join(thread, NULL);
    queue_destroy(&waiter.queue);
}

static void a_full_group_holds_up_only_its_own(void **state UNUSED)
{
    QueueEntry entries[] = { { .tenant = "a", .group_name = "narrow" },
                             { .tenant = "a", .group_name = "narrow" },
                             { .tenant = "a", .group_name = "narrow" },
                             { .tenant = "a", .group_name = "wide" } };
    Queue queue;

    queue_init(&queue, 10, 10);
    queue_bound_group(&queue, "narrow", 1);
    for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
        assert_int_equal(queue_join(&queue, &entries[i], &(Error){ 0 }), 0);
    assert_true(entries[0].at_work && !entries[1].at_work && entries[3].at_work);

    queue_leave(&queue, &entries[0]);
    assert_true(entries[1].at_work && !entries[2].at_work);
    queue_bound_group(&queue, "narrow", 2);
    assert_true(entries[2].at_work);

    for (size_t i = 1; i < ARRAY_SIZE(entries); i++)
        queue_leave(&queue, &entries[i]);
    queue_destroy(&queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_group_holds_up_only_its_own),
        cmocka_unit_test(turns_come_in_order_and_only_from_a_worker),
        cmocka_unit_test(tenants_that_come_and_go_do_not_keep_another_out),
        cmocka_unit_test(workers_are_divided_by_weight),
        cmocka_unit_test(runs_that_may_exceed_it_keep_no_other_tenant_out),
        cmocka_unit_test(cancelling_all_outranks_a_turn),
        cmocka_unit_test(only_its_tenant_cancels_a_run_and_waits_for_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
