#include "engine/fault.h"
#include "unit.h"

/* The fields of a shim's record. */
#define RECORD(type, message, line, cause, subject, access)                                        \
    BYTES(type "\0" message "\0" line "\0" cause "\0" subject "\0" access "\0")

static void record_of_an_exception(void **state UNUSED)
{
    AUTO(fault_free) Fault fault = { 0 };

    fault_parse((Bytes)RECORD("Key\nError", "two\nlines", "17", "", "", "read"), &fault);
    assert_string_equal(fault.type, "Key Error");
    assert_string_equal(fault.message, "two\nlines");
    assert_int_equal(fault.line, 17);
    assert_int_equal(fault.cause, CAUSE_OTHER);
    assert_null(fault.subject);
}

static void causes_in_a_record(void **state UNUSED)
{
    static const struct {
        Bytes record;
        Cause cause;
        const char *subject;
        bool writing;
    } rows[] = {
        { RECORD("E", "", "1", "ENOENT", "/mnt/data/a.csv", "read"), CAUSE_NO_FILE,
          "/mnt/data/a.csv", false },
        { RECORD("E", "", "1", "EROFS", "output/../input/a", "write"), CAUSE_READ_ONLY,
          "/workspace/input/a", true },
        { RECORD("E", "", "1", "PACKAGE", "torch", "read"), CAUSE_NO_PACKAGE, "torch", false },
        { RECORD("E", "", "1", "FORK", "", "read"), CAUSE_NO_FORK, NULL, false },
        { RECORD("E", "", "-1", "ENOENT?", "", "?"), CAUSE_OTHER, NULL, false },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(fault_free) Fault fault = { 0 };
        fault_parse(rows[i].record, &fault);
        assert_row(i, fault.cause == rows[i].cause);
        assert_row(i, same_text(fault.subject, rows[i].subject));
        assert_row(i, fault.writing == rows[i].writing);
    }
}

static void record_that_is_not_whole_is_ignored(void **state UNUSED)
{
    Bytes record = RECORD("OSError", "full", "3", "ENOSPC", "/tmp/a", "write");

    for (size_t size = 0; size < record.size; size++) {
        AUTO(fault_free) Fault fault = { 0 };
        fault_parse(bytes_head(record, size), &fault);
        assert_row(size, !fault.type && fault.cause == CAUSE_OTHER);
    }
}

static void line_is_taken_from_stderr_only_if_unknown(void **state UNUSED)
{
    Fault fault = { 0 };

    fault_find_line(bytes_of("node:internal/x:5\n/workspace/main.js:12\n"), "main.js", &fault);
    assert_int_equal(fault.line, 12);
    fault_find_line(bytes_of("/workspace/main.js:99\n"), "main.js", &fault);
    assert_int_equal(fault.line, 12);
}

static void last_words_of_a_shell(void **state UNUSED)
{
    static const struct {
        const char *errors;
        const char *code;
        Cause cause;
        const char *subject;
        bool writing;
    } rows[] = {
        { "cat: /a/b: No such file or directory\n", "cat /a/b", CAUSE_NO_FILE, "/a/b", false },
        { "ls: cannot access 'a b': No such file or directory\n", "ls 'a b'", CAUSE_NO_FILE,
          "/workspace/a b", false },
        { "main.sh: line 1: /a/b: No such file or directory\n", "echo > /a/b", CAUSE_NO_FILE,
          "/a/b", true },
        { "main.sh: 1: cannot create input/a: Read-only file system\n", "echo >input/a",
          CAUSE_READ_ONLY, "/workspace/input/a", true },
        { "mkdir: cannot create directory ‘/a’: Permission denied\n", "mkdir /a",
          CAUSE_NOT_PERMITTED, "/a", true },
        { "ModuleNotFoundError: No module named 'torch'\n", "python3 a.py", CAUSE_NO_PACKAGE,
          "torch", false },
        { "cat: a: No such file or directory\nthe total is wrong\n", "", CAUSE_OTHER, NULL, false },
        { "Permission denied", "", CAUSE_NOT_PERMITTED, NULL, false },
        { "", "", CAUSE_OTHER, NULL, false },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(fault_free) Fault fault = { 0 };
        fault_from_shell(bytes_of(rows[i].errors), bytes_of(rows[i].code), &fault);
        assert_row(i, fault.cause == rows[i].cause);
        assert_row(i, same_text(fault.subject, rows[i].subject));
        assert_row(i, !fault.subject || fault.writing == rows[i].writing);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(record_of_an_exception),
        cmocka_unit_test(causes_in_a_record),
        cmocka_unit_test(record_that_is_not_whole_is_ignored),
        cmocka_unit_test(line_is_taken_from_stderr_only_if_unknown),
        cmocka_unit_test(last_words_of_a_shell),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
