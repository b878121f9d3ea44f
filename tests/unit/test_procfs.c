#include "unit.h"

#include <unistd.h>

#include "base/procfs.h"

static void a_name_can_not_forge_the_fields_of_stat(void **state)
{
    (void)state;
    ProcStat stat = procfs_parse_stat(
        bytes_of("7 (a) Z 1 2\n) S 1 7 7 0 -1 4194308 10 11 12 13 14 15 16 17 20 0 1\n"));

    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.flags, 4194308);
    assert_int_equal(stat.reaped_cpu_us, (16 + 17) * (1000000 / sysconf(_SC_CLK_TCK)));
    assert_int_equal(procfs_parse_stat(bytes_of("")).state, 'X');
}

static void mappings_are_taken_line_by_line(void **state)
{
    (void)state;
    Bytes rest = bytes_of("         0       1000          1\n         1     100000 4294867295\n");

    assert_int_equal(procfs_take_mapping(&rest).outside, 1000);
    IdMapping second = procfs_take_mapping(&rest);
    assert_int_equal(second.first, 1);
    assert_int_equal(second.count, 4294867295);
    assert_int_equal(rest.size, 0);
}

static void a_mount_may_have_any_number_of_optional_fields(void **state)
{
    (void)state;
    Bytes rest = bytes_of("30 25 0:26 /a /sys/fs/cgroup rw shared:4 master:1 - cgroup x rw,pids\n"
                          "31 25 0:27 / / rw - tmpfs none ro\n");
    MountInfo first = procfs_take_mount(&rest);

    assert_true(bytes_equal(first.root, "/a") && bytes_equal(first.point, "/sys/fs/cgroup"));
    assert_true(bytes_equal(first.type, "cgroup") && bytes_equal(first.options, "rw,pids"));
    assert_true(bytes_equal(procfs_take_mount(&rest).type, "tmpfs"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_can_not_forge_the_fields_of_stat),
        cmocka_unit_test(mappings_are_taken_line_by_line),
        cmocka_unit_test(a_mount_may_have_any_number_of_optional_fields),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
