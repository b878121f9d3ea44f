#include "base/alloc.h"
#include "base/path.h"
#include "unit.h"

static void within_goes_by_whole_components(void **state UNUSED)
{
    static const struct {
        const char *path;
        const char *folder;
        bool within;
    } rows[] = {
        { "/a", "/a", true }, { "/a/b", "/a", true }, { "/a", "/", true },     { "/", "/", true },
        { "a/b", "a", true }, { "/ab", "/a", false }, { "/a", "/a/b", false }, { "/", "/a", false },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, path_is_within(rows[i].path, rows[i].folder) == rows[i].within);
}

static void parts(void **state UNUSED)
{
    static const struct {
        const char *path;
        const char *parent;
        const char *base;
        const char *extension;
    } rows[] = {
        { "/a/b.tar.gz", "/a", "b.tar.gz", "gz" },
        { "/a", "/", "a", "" },
        { "a.csv", ".", "a.csv", "csv" },
        { "a.d/b", "a.d", "b", "" },
        { "a/.env", "a", ".env", "" },
        { "a.", ".", "a.", "" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO_FREE char *parent = path_parent(rows[i].path);
        assert_string_equal(parent, rows[i].parent);
        assert_string_equal(path_base(rows[i].path), rows[i].base);
        assert_string_equal(path_extension(rows[i].path), rows[i].extension);
    }
}

static void resolving(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "x", "/a/b/x" },      { "", "/a/b" },      { "./x//y/", "/a/b/x/y" }, { "../x", "/a/x" },
        { "../../../..", "/" }, { "/x/../y", "/y" }, { "...", "/a/b/..." },
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO_FREE char *path = path_resolve("/a/b", rows[i][0]);
        assert_string_equal(path, rows[i][1]);
    }
}

static void names_that_stay_beneath_a_folder(void **state UNUSED)
{
    static const char *const good[] = { "a", "a/b.csv", "..a", "a..", ".env", "订单 1", "a\\b" };
    static const char *const bad[] = { "",     ".",  "..", "../a", "a/..", "a/./b",
                                       "a//b", "/a", "a/", "a\nb", "\xFF" };
    AUTO_FREE char *longest = alloc_printf("%0255d", 0);
    AUTO_FREE char *too_long = alloc_printf("%0256d", 0);

    for (size_t i = 0; i < ARRAY_SIZE(good); i++)
        assert_row(i, !path_name_problem(good[i]));
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_row(i, path_name_problem(bad[i]));
    assert_null(path_name_problem(longest));
    assert_non_null(path_name_problem(too_long));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(within_goes_by_whole_components),
        cmocka_unit_test(parts),
        cmocka_unit_test(resolving),
        cmocka_unit_test(names_that_stay_beneath_a_folder),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
