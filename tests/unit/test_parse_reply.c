#include "agent/parse_reply.h"
#include "unit.h"

static void the_script_is_found(void **state UNUSED)
{
    static const struct {
        const char *reply;
        const char *code;
        bool was_fenced;
    } rows[] = {
        { "a = 1", "a = 1\n", false },
        { "Here's one:\n```python\na = 1\n```\nThat's it.", "a = 1\n", true },
        { "```\na = 1\n```", "a = 1\n", true },
        { "~~~Py\na = 1\n~~~", "a = 1\n", true },
        { "```python\r\na = 1\r\n```\r\n", "a = 1\r\n", true },
        { "```python\na = 1", "a = 1\n", true },
        { "```python\na = 1```\nDone.", "a = 1\n", true },
        { "```python\n```", "", true },
        { "1. Run:\n   ```python\n   if a:\n       b\n   ```", "if a:\n    b\n", true },
        { "```sh\nls\n```\n```python\na\n```\n```\nits output\n```", "a\n", true },
        { "```python\na = 1\n```\nOr rather:\n```python\na = 2\n```", "a = 2\n", true },
        { "```python\na = 1 + 1\n```\nSee\n```python\na\n```", "a = 1 + 1\n", true },
        { "```python\na = '''\n```\n'''\n```", "a = '''\n```\n'''\n", true },
        { "```python\na = '```'\nb # ```\nc\n```", "a = '```'\nb # ```\nc\n", true },
        { "```python\na = '''\n```\nSorry.", "a = '''\n", true },
        { "a = '''\n```python\nb\n```\n'''", "a = '''\n```python\nb\n```\n'''\n", false },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        bool was_fenced;
        AUTO_FREE char *code = reply_code(bytes_of(rows[i].reply), &was_fenced);

        assert_row(i, same_text(code, rows[i].code) && was_fenced == rows[i].was_fenced);
    }
}

static void reasoning_is_left_out(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { " <think>a</think>\nb", "b" },
        { "<thinking>a</thinking> <reasoning>a</reasoning>b", "b" },
        { "<think>a", "" },
        { "a\n</think>\nb", "b" },
        { "print('<think>a</think>')", "print('<think>a</think>')" },
        { "'''\n</think>\n'''", "'''\n</think>\n'''" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, bytes_equal(reply_without_reasoning(bytes_of(rows[i][0])), rows[i][1]));
}

static void the_object_is_found(void **state UNUSED)
{
    assert_true(bytes_equal(reply_object(bytes_of("So: {\"a\": {}}.")), "{\"a\": {}}"));
    assert_int_equal(reply_object(bytes_of("} {")).size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_script_is_found),
        cmocka_unit_test(reasoning_is_left_out),
        cmocka_unit_test(the_object_is_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
