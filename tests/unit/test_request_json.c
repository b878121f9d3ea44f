#include "model/request_json.h"
#include "unit.h"

/* Single quotes stand for double ones, which C would make unreadable. */
static int parse(const char *text, RunRequest *request, Error *err)
{
    AUTO_FREE char *json = bytes_to_string(bytes_of(text));

    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return request_parse(bytes_of(json), request, err);
}

static void every_field(void **state UNUSED)
{
    AUTO(request_free) RunRequest request = request_new();
    Error err;

    const char *text = "{'language': 'bash', 'code': 'a', 'stdin': 'x\\u0000y', 'args': ['', 'b'],"
                       " 'env': {'A': 'b=c'}, 'limits': {'wall_ms': 5e3, 'artifacts': 0},"
                       " 'inputs': [{'name': 'a', 'text': 'é'}, {'base64': 'AP8=', 'name': 'b'}],"
                       " 'layout': 'flat', 'user': 'ada', 'task_id': 't', 'stream': true}";
    assert_int_equal(parse(text, &request, &err), 0);

    assert_int_equal(request.language, LANGUAGE_BASH);
    assert_string_equal(request.code.data, "a");
    assert_true(same_bytes(buffer_bytes(&request.stdin_bytes), (Bytes)BYTES("x\0y")));
    assert_int_equal(request.args.count, 2);
    assert_string_equal(request.args.items[1], "b");
    assert_string_equal(strlist_variable(&request.env, "A"), "b=c");
    assert_int_equal(request.limits.sandbox.wall_ms, 5000);
    assert_int_equal(request.limits.artifacts, 0);
    assert_int_equal(request.input_count, 2);
    assert_int_equal(request.inputs[0].bytes, 2);
    assert_string_equal(request.inputs[1].name, "b");
    assert_true(same_bytes(request.inputs[1].memory.content, (Bytes)BYTES("\0\xFF")));
    assert_int_equal(request.layout, LAYOUT_FLAT);
    assert_string_equal(request.user, "ada");
    assert_string_equal(request.task_id, "t");
    assert_true(request.stream);
}

static void only_code_is_required(void **state UNUSED)
{
    static const char *const rows[] = {
        "{'code': ''}",
        "\xEF\xBB\xBF{'code': ''}",
        "{'code': '', 'language': null, 'inputs': null, 'limits': {'wall_ms': null}}",
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(request_free) RunRequest request = request_new();
        assert_row(i, parse(rows[i], &request, &err) == 0);
        assert_row(i, request.language == LANGUAGE_PYTHON && request.layout == LAYOUT_FOLDERS);
        assert_row(i, request.limits.sandbox.wall_ms == LIMIT_UNSET && !request.stream);
    }
}

static void refusals_name_the_place(void **state UNUSED)
{
    static const char *const rows[][2] = {
        { "{\n'code': }", "line 2" },
        { "{}", "code" },
        { "{'code': '', 'cod': ''}", "cod " },
        { "{'code': '', 'args': ['a', 2]}", "args[1]" },
        { "{'code': '', 'env': {'A': '', 'B': []}}", "env.B" },
        { "{'code': '', 'limits': {'cpu_ms': 0.5}}", "limits.cpu_ms" },
        { "{'code': '', 'inputs': [{'name': 'a', 'text': ''}, {'text': ''}]}", "inputs[1].name" },
        { "{'code': '', 'inputs': [{'name': 'a', 'base64': '?'}]}", "inputs[0].base64" },
    };
    Error err;

    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        AUTO(request_free) RunRequest request = request_new();
        assert_row(i, parse(rows[i][0], &request, &err) == -ERROR_INVALID);
        assert_row(i, strstr(err.message, rows[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field),
        cmocka_unit_test(only_code_is_required),
        cmocka_unit_test(refusals_name_the_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
