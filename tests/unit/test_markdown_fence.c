#include "model/markdown_fence.h"
#include "unit.h"

static void one_fence_around_everything_is_removed(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "```\nx\n```", "x\n" },
        { "\n ```python\n  x\n\ny\n```\n\n", "  x\n\ny\n" },
        { "```js\r\nx\r\n```\r\n", "x\r\n" },
        { "~~~sh\nx\n~~~", "x\n" },
        { "```\n```", "" },
        { "````\ns = '''\n```\n'''\n````", "s = '''\n```\n'''\n" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(fence_unwrap(bytes_of(rows[i][0])), rows[i][1]));
}

static void anything_else_is_left_alone(void **state UNUSED)
{
    static const char *const rows[] = {
        "",
        " x\n",
        "```",
        "```python\nx",
        "Here:\n```\nx\n```",
        "```\nx\n```\nDone.",
        "``\nx\n``",
        "```\nx\n~~~",
        "````\nx\n```",
        "`date`\n`date`",
        "```x```\n```",
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(fence_unwrap(bytes_of(rows[i])), rows[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_fence_around_everything_is_removed),
        cmocka_unit_test(anything_else_is_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
