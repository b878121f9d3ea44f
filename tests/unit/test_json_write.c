#include <float.h>

#include "base/json.h"
#include "unit.h"

static void assert_as_jansson(json_t *value)
{
    AUTO_FREE char *theirs =
        json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    AUTO_FREE char *ours = json_to_line(value);

    assert_string_equal(ours, theirs);
}

static void every_character_is_written_as_jansson_writes_it(void **state UNUSED)
{
    AUTO(buffer_free) Buffer text = { 0 };

    for (int round = 0; round < 100; round++) {
        for (char c = 0x7F; c > 0; c--)
            buffer_append(&text, (Bytes){ &c, 1 });
        buffer_append(&text, (Bytes)BYTES("\0é表😀"));
    }
    assert_as_jansson(json_from_bytes(buffer_bytes(&text)));
    assert_as_jansson(json_pack("{s%i}", text.data, (size_t)127, 1));
}

static void so_is_every_kind_of_value(void **state UNUSED)
{
    assert_as_jansson(json_pack("{s{} s[] s[[] {ss} n b b] s[I I f f f]}", "a", "", "c", "k", "",
                                true, false, "d", (json_int_t)INT64_MIN, (json_int_t)0, 0.1,
                                -DBL_MAX, 1e3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_written_as_jansson_writes_it),
        cmocka_unit_test(so_is_every_kind_of_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
