#include <stdlib.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "unit.h"

#define GONE SECRET_PLACEHOLDER

static void every_occurrence_goes(void **state UNUSED)
{
    static const struct {
        Bytes given;
        Bytes wanted;
    } rows[] = {
        { BYTES(""), BYTES("") },
        { BYTES("abc bcd"), BYTES("abc bcd") },
        { BYTES("abcd"), BYTES(GONE) },
        { BYTES("<abcd>\0<cdef>"), BYTES("<" GONE ">\0<" GONE ">") },
        { BYTES("<abcdef>"), BYTES("<" GONE ">") }, /* two that overlap */
        { BYTES("<1abcd2>"), BYTES("<" GONE ">") }, /* one within another */
    };
    StrList secrets = { (char *[]){ "abcd", "cdef", "1abcd2", NULL }, 3 };
    AUTO(redactor_free) Redactor redactor = redactor_new(&secrets);

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(buffer_free) Buffer clean = { 0 };
        redact_output(&redactor, rows[i].given, &clean);
        assert_row(i, same_bytes(buffer_bytes(&clean), rows[i].wanted));
    }
}

static void too_many_secrets_to_index_hide_everything(void **state UNUSED)
{
    AUTO_FREE char *huge = alloc_printf("%*s", 5 << 20, "x");
    StrList secrets = { (char *[]){ huge, NULL }, 1 };
    AUTO(redactor_free) Redactor redactor = redactor_new(&secrets);
    AUTO(buffer_free) Buffer clean = { 0 };

    redact_output(&redactor, bytes_of("anything"), &clean);
    assert_string_equal(clean.data, GONE);
    assert_true(redactor_finds(&redactor, bytes_of("anything")));
}

static void secrets_are_the_values_that_are_long_enough(void **state UNUSED)
{
    StrList env = { (char *[]){ "TZ=UTC", "EMPTY=", "TOKEN=a=bc", NULL }, 3 };
    StrList passed = { (char *[]){ "UNIT_PASSED", "UNIT_ABSENT", NULL }, 2 };

    assert_int_equal(setenv("UNIT_PASSED", "from the host", 1), 0);
    AUTO(strlist_free) StrList secrets = secrets_of(&env, &passed);
    assert_int_equal(secrets.count, 2);
    assert_true(strlist_has(&secrets, "a=bc"));
    assert_true(strlist_has(&secrets, "from the host"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_occurrence_goes),
        cmocka_unit_test(too_many_secrets_to_index_hide_everything),
        cmocka_unit_test(secrets_are_the_values_that_are_long_enough),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
