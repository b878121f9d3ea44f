#include "base/json.h"
#include "base/json_long_strings.h"
#include "unit.h"

/* Returns how many strings were lifted. Whatever jansson makes of the text, so must we. */
static size_t assert_as_jansson(size_t row, const char *format, const char *first,
                                const char *second)
{
    AUTO(buffer_free) Buffer inside = { 0 };
    AUTO(buffer_free) Buffer text = { 0 };
    json_auto_t *ours = NULL;
    json_error_t problem;
    Error err;

    buffer_printf(&inside, "%s%5000s%s%s", first, "", first, second);
    buffer_printf(&text, format, inside.data, inside.data);

    AUTO(long_strings_free) LongStrings strings = long_strings_lift(buffer_bytes(&text));
    json_auto_t *theirs =
        json_loadb(text.data, text.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    int status = json_parse_request(buffer_bytes(&text), &ours, &err);
    assert_row(row, theirs ? status == 0 && json_equal(ours, theirs)
                           : status == -ERROR_INVALID && strstr(err.message, problem.text));
    return strings.count;
}

static const char *const pieces[] = {
    /* right */
    "",
    "a",
    "é表😀",
    "\\\"",
    "\\\\",
    "\\/\\b\\f\\n\\r\\t",
    "\\u0000",
    "\\u007f\\u0080",
    "\\u07FF\\u0800",
    "\\ud7ff\\ue000\\uFFFF",
    "\\ud800\\udc00",
    "\\uDBFF\\uDFFF",
    "\x7F",
    /* wrong, at least when alone */
    "\"",
    "\\",
    "\\x",
    "\\u12",
    "\\u12g4",
    "\\ud800",
    "\\udc00",
    "\\ud800\\u0041",
    "\\udc00\\udc00",
    "\\ud800\\ue000",
    "\n",
    "\x1F",
    "\xC3",
    "\xC0\x80",
    "\xED\xA0\x80",
    "\xF4\x90\x80\x80",
};

enum { RIGHT_PIECES = 13 };

static void any_two_pieces_are_read_as_jansson_reads_them(void **state UNUSED)
{
    for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(pieces); j++) {
            size_t lifted =
                assert_as_jansson(i * 100 + j, "{\"a\": [1, {\"b\": \"%s\"}], \"c\\\\\": \"%s\"}",
                                  pieces[i], pieces[j]);
            assert_row(i * 100 + j, lifted == 2 || i >= RIGHT_PIECES || j >= RIGHT_PIECES);
        }
    }
}

static void keys_and_broken_texts_are_left_to_jansson(void **state UNUSED)
{
    static const char *const rows[] = {
        "{\"%s\" : 1}",   "{\"%s\": 1, \"%s\": 2}", "{\"a\": \"%s",
        "{\"a\": \"%s\"", "{\"a\": \"%s\" \"%s\"}", "{\"%s\", 1}",
    };

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        assert_as_jansson(i, rows[i], "a", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_two_pieces_are_read_as_jansson_reads_them),
        cmocka_unit_test(keys_and_broken_texts_are_left_to_jansson),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
