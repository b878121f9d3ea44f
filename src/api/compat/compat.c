#include "api/compat/compat.h"

#include <float.h>

/* Far above any ceiling, and still exact in milliseconds. */
#define MAX_SECONDS 1e12

RunRequest compat_request(const HttpRequest *http, Language language, Bytes code, double seconds)
{
    RunRequest request = request_new();
    uint64_t wall_ms = (uint64_t)(seconds * 1000 + 0.5);

    http_set_caller(http, &request);
    request.language = language;
    buffer_append(&request.code, code);
    request.limits.sandbox.wall_ms = wall_ms ? wall_ms : 1;
    request.limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    runner_add_default_hosts(http->runner, &request);
    return request;
}

bool compat_was_stopped(const RunResult *result)
{
    switch (result->outcome) {
    case OUTCOME_OK:
    case OUTCOME_CODE_ERROR:
    case OUTCOME_INPUT_ERROR:
    case OUTCOME_MISSING_PACKAGE:
        return result_signal(result) && !result->fault.type;
    default:
        return true;
    }
}

json_t *compat_stderr(const RunResult *result, const char *last_line)
{
    Bytes errors = buffer_bytes(&result->report.streams[STREAM_STDERR]);
    AUTO(buffer_free) Buffer text = { 0 };

    if (!last_line)
        return json_from_bytes(errors);
    buffer_append(&text, errors);
    buffer_printf(&text, "%s%s", errors.size && errors.data[errors.size - 1] != '\n' ? "\n" : "",
                  last_line);
    return json_from_bytes(buffer_bytes(&text));
}

json_t *compat_stdout(const RunResult *result)
{
    return json_from_bytes(buffer_bytes(&result->report.streams[STREAM_STDOUT]));
}

int compat_return_code(const RunResult *result)
{
    int code = result->ran ? result_exit_code(result) : EXIT_FAILURE;

    if (result->ran && result_signal(result))
        return -result_signal(result);
    return code == 0 && compat_was_stopped(result) ? EXIT_FAILURE : code;
}

int compat_read_seconds(const json_t *value, double *seconds, Error *err)
{
    double number = json_number_value(value);
    uint64_t ms;

    if (json_is_absent(value))
        return 0;
    if (json_is_string(value)) {
        AUTO_FREE char *text = bytes_to_string(bytes_trim(json_to_bytes(value)));
        number = quantity_parse(text, UNIT_SECONDS, &ms) ? (double)ms / 1000 : 0;
    }
    if (number <= 0 || number > MAX_SECONDS)
        return error_set(err, ERROR_INVALID, "timeout must be a positive number of seconds");
    *seconds = number;
    return 0;
}

void compat_python_text(const json_t *value, Buffer *out)
{
    size_t start = out->size;

    if (json_is_string(value)) {
        buffer_append(out, json_to_bytes(value));
    } else if (json_is_boolean(value)) {
        buffer_append(out, bytes_of(json_is_true(value) ? "True" : "False"));
    } else if (json_is_null(value)) {
        buffer_append(out, bytes_of("None"));
    } else {
        /* The fewest digits that give its numbers back, so that 0.1 is not 0.10000000000000001. */
        for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
            out->size = start;
            json_append(out, value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));

            json_auto_t *read = json_loads(out->data + start, JSON_DECODE_ANY, NULL);
            if (json_equal(read, value))
                break;
        }
    }
}
