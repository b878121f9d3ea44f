#include "base/ipc.h"
#include "sandbox/exec_pipe.h"
#include "unit.h"

/* Its program does not exist, so ENOENT shows that the reader got as far as starting it. */
static int cause_after_exec(bool is_released)
{
    AUTO(command_free) Command command = { 0 };
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int theirs = -1;
    Error err;

    strlist_add(&command.argv, "/proc/self/no-such-program");
    strlist_add(&command.env, "A=.");
    assert_int_equal(ipc_pair(SOCK_STREAM, &ours, &theirs, &err), 0);
    assert_int_equal(command_write(&command, ours, &err), 0);
    if (is_released)
        assert_int_equal(command_release(ours, &err), 0);
    fd_close(&ours);
    assert_true(command_exec(theirs, &err) < 0);
    return err.cause;
}

static void a_released_program_starts(void **state UNUSED)
{
    assert_int_equal(cause_after_exec(true), ENOENT);
}

static void the_death_of_its_writers_releases_no_program(void **state UNUSED)
{
    assert_int_equal(cause_after_exec(false), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_released_program_starts),
        cmocka_unit_test(the_death_of_its_writers_releases_no_program),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
