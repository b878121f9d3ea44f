#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "sandbox/filter/ranges.h"
#include "unit.h"

enum { OURS = 7 };

/* Runs the instructions as the kernel would. Past the last, a call is not allowed by them. */
static bool allows(const struct sock_filter *code, size_t count, uint32_t arch, uint32_t call)
{
    uint32_t value = 0;
    size_t at = 0;

    while (at < count) {
        struct sock_filter step = code[at++];
        if (BPF_CLASS(step.code) == BPF_RET)
            return step.k == SECCOMP_RET_ALLOW;
        if (BPF_CLASS(step.code) == BPF_LD)
            value = step.k == offsetof(struct seccomp_data, arch) ? arch : call;
        else if (BPF_OP(step.code) == BPF_JEQ ? value == step.k : value >= step.k)
            at += step.jt;
        else
            at += step.jf;
    }
    assert_int_equal(at, count);
    return false;
}

static void exactly_the_marked_calls_are_allowed(void **state UNUSED)
{
    uint32_t seed = 1;

    for (int marks = 0; marks <= 125; marks++) {
        AUTO_CLOSE int fd = memfd_create("filter", 0);
        struct sock_filter code[300];
        Ranges ranges = { 0 };

        for (int i = 0; i < marks; i++) {
            seed = seed * 1103515245 + 12345;
            ranges_mark(&ranges, (int)(seed >> 16) % (marks % 2 ? 200 : RANGES_CALLS) - 1);
        }
        assert_int_equal(ranges_write_filter(&ranges, OURS, fd), 0);

        size_t count = (size_t)pread(fd, code, sizeof(code), 0) / sizeof(*code);
        for (uint32_t call = 0; call < RANGES_CALLS; call++) {
            assert_row(marks, allows(code, count, OURS, call) == ranges.is_allowed[call]);
            assert_row(marks, !allows(code, count, OURS + 1, call));
            assert_row(marks, !allows(code, count, OURS, call | 0x40000000));
        }
    }
}

static void too_many_ranges_are_refused(void **state UNUSED)
{
    Ranges ranges = { 0 };

    for (int call = 0; call < 252; call += 2)
        ranges_mark(&ranges, call);
    assert_int_equal(ranges_write_filter(&ranges, OURS, -1), -E2BIG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exactly_the_marked_calls_are_allowed),
        cmocka_unit_test(too_many_ranges_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
