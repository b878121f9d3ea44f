#include "base/utf8.h"
#include "model/result.h"
#include "unit.h"

enum { MAX_MARKER_BYTES = 32 };

static void stream_that_fits_is_kept_whole(void **state UNUSED)
{
    AUTO(buffer_free) Buffer excerpt = { 0 };

    assert_false(result_excerpt(bytes_of("é\xFFz"), 4, &excerpt));
    assert_string_equal(excerpt.data, "é" FFFD "z");
}

static void head_and_tail_are_cut_between_characters(void **state UNUSED)
{
    AUTO(buffer_free) Buffer stream = { 0 };

    buffer_printf(&stream, "HEAD");
    for (int i = 0; i < 30; i++)
        buffer_printf(&stream, "é中😀");
    buffer_printf(&stream, "TAIL");

    for (size_t limit = 0; limit < stream.size; limit++) {
        AUTO(buffer_free) Buffer excerpt = { 0 };
        assert_row(limit, result_excerpt(buffer_bytes(&stream), limit, &excerpt));

        Bytes text = buffer_bytes(&excerpt);
        assert_row(limit, utf8_is_valid(text) && !bytes_contains(text, FFFD));
        assert_row(limit, text.size <= limit + MAX_MARKER_BYTES);
        assert_row(limit, text.size + MAX_MARKER_BYTES >= limit);
        assert_row(limit, limit < 8 || bytes_starts_with(text, "HEAD"));
        assert_row(limit, limit < 8 || bytes_equal(bytes_tail(text, 4), "TAIL"));
    }
}

static void replacement_characters_do_not_swell_a_cut_stream(void **state UNUSED)
{
    AUTO(buffer_free) Buffer excerpt = { 0 };
    char junk[1000];

    memset(junk, 0xFF, sizeof(junk));
    assert_true(result_excerpt((Bytes){ junk, sizeof(junk) }, 100, &excerpt));
    assert_true(utf8_is_valid(buffer_bytes(&excerpt)));
    assert_in_range(excerpt.size, 50, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stream_that_fits_is_kept_whole),
        cmocka_unit_test(head_and_tail_are_cut_between_characters),
        cmocka_unit_test(replacement_characters_do_not_swell_a_cut_stream),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
