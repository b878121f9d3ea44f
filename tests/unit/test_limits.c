#include "model/limits.h"
#include "unit.h"

static const LimitSpec *spec_named(const char *name)
{
    size_t i = 0;

    while (i < LIMIT_COUNT - 1 && strcmp(limit_specs[i].name, name) != 0)
        i++;
    assert_string_equal(limit_specs[i].name, name);
    return &limit_specs[i];
}

static int resolve_one(const char *name, uint64_t value, Error *err)
{
    LimitPolicy policy = { limits_unset(), .ceilings = limits_unset() };
    Limits limits = limits_unset();

    limit_set(&limits, spec_named(name), value);
    return limits_resolve(&limits, &policy, err);
}

static void defaults(void **state UNUSED)
{
    static const struct {
        const char *name;
        uint64_t value;
    } rows[LIMIT_COUNT] = {
        { "wall_ms", 30000 },       { "cpu_ms", 30000 },         { "memory_bytes", 1073741824 },
        { "processes", 128 },       { "disk_bytes", 268435456 }, { "output_bytes", 16777216 },
        { "excerpt_bytes", 65536 }, { "artifacts", 100 },        { "artifact_bytes", 67108864 },
        { "tool_calls", 1000 },     { "tool_wait_ms", 600000 },
    };
    LimitPolicy policy = { limits_unset(), .ceilings = limits_unset() };
    Limits limits = limits_unset();
    Error err;

    assert_int_equal(limits_resolve(&limits, &policy, &err), 0);
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_row(i, limit_get(&limits, spec_named(rows[i].name)) == rows[i].value);
}

static void ceilings(void **state UNUSED)
{
    static const struct {
        const char *name;
        uint64_t value;
    } rows[] = {
        { "wall_ms", 600000 },    { "cpu_ms", 600000 },         { "memory_bytes", GIB(8) },
        { "disk_bytes", GIB(2) }, { "excerpt_bytes", MIB(16) },
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        assert_row(i, resolve_one(rows[i].name, rows[i].value, &err) == 0);
        assert_row(i, resolve_one(rows[i].name, rows[i].value + 1, &err) == -ERROR_INVALID);
        assert_row(i, strstr(err.message, rows[i].name));
    }
}

static void cpu_follows_wall_unless_given(void **state UNUSED)
{
    static const struct {
        uint64_t asked;
        uint64_t ceiling;
        uint64_t wanted;
    } rows[] = {
        { LIMIT_UNSET, LIMIT_UNSET, 5000 },
        { 100, LIMIT_UNSET, 100 },
        { 9000, LIMIT_UNSET, 9000 },
        { LIMIT_UNSET, 2000, 2000 },
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        LimitPolicy policy = { limits_unset(), .ceilings = limits_unset() };
        Limits limits = limits_unset();
        policy.ceilings.sandbox.cpu_ms = rows[i].ceiling;
        limits.sandbox.wall_ms = 5000;
        limits.sandbox.cpu_ms = rows[i].asked;
        assert_row(i, limits_resolve(&limits, &policy, &err) == 0);
        assert_row(i, limits.sandbox.cpu_ms == rows[i].wanted);
    }
}

static void little_output_is_no_reason_to_refuse_the_usual_excerpt(void **state UNUSED)
{
    Error err;

    assert_int_equal(resolve_one("output_bytes", 10, &err), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(ceilings),
        cmocka_unit_test(cpu_follows_wall_unless_given),
        cmocka_unit_test(little_output_is_no_reason_to_refuse_the_usual_excerpt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
